"""New actions, learnt from words and a few examples."""
