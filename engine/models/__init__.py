"""The networks, their options and the registry that names them."""
