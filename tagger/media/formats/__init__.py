"""One module for each way of storing a photo. None decodes before it is asked to."""
