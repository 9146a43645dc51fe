// How attention runs.
