"""The clinic server: an HTTP API over a saved model, and the app that uses it."""
