"""A model's rows on a Dask frame."""
