from estimators.conftest import case, fitted

__all__ = ["case", "fitted"]
