"""The HTTP layer: access, bodies, errors, monitoring, and one short module a resource."""
