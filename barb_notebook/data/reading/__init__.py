"""Reading files, DataFrames and downloads into a dataset."""

from barb_notebook.data.reading.reader import read_dataset

__all__ = ["read_dataset"]
