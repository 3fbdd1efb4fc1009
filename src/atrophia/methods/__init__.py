"""Classification methods. `registry.METHODS` lists them."""
