"""What every part needs: errors, argument checks, options and the caller's variables."""
