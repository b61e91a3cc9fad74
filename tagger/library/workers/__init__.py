"""Reading and analysing files in other processes, on this machine or on a cluster."""
