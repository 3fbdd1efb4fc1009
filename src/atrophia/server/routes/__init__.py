"""The HTTP routes: check who asks, call, answer."""
