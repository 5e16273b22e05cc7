"""The checks of the model's assumptions, with advice where one fails."""
