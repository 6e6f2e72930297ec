from tests.service.stores import place, postgres, store  # noqa: F401
