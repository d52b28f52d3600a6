"""The front door: the calls that users make, and the results that they get."""
