"""One module for each kind of term. A new module here is found by itself."""

import pkgutil
from importlib import import_module

from model_core.terms.term import Term


def _find_kinds() -> dict[str, type[Term]]:
    modules = [import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
    found = (value for module in modules for value in vars(module).values())
    classes = (c for c in found if isinstance(c, type) and issubclass(c, Term))
    named = {c.model_fields["kind"].default: c for c in sorted(classes, key=lambda c: c.rank)}
    return {name: kind for name, kind in named.items() if name}


KINDS = _find_kinds()
"""By the default of their field `kind`, which names them in a model file."""
