"""`watchline demo`: a workspace with a few weeks of invented history."""
