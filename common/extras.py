"""Optional packages."""

from importlib import import_module

from topscv_sim.common.errors import MissingExtraError


def require(extra: str, *modules: str) -> None:
    """Import `modules`, or say which extra brings them."""
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            raise MissingExtraError(
                f"this needs {module}, which cannot be imported ({error}). "
                f"Install it with: pip install 'topscv-sim[{extra}]'"
            ) from None
