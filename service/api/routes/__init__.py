"""One short module a resource."""
