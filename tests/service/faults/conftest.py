from tests.service.stores import place, postgres, small_disk, store  # noqa: F401
