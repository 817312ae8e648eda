"""Charts are described once (`model`), then drawn by Plotly (`figure`) or as a static picture (`svg`)."""
