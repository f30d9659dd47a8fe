"""The handler's former place."""

from googlebotlike.transport.handler import Transport

__all__ = ["Transport"]
