"""Does a synthetic table help an attacker to guess sensitive values? A drop-in for SDMetrics."""

from parties.disclosure.metrics import DisclosureProtection, DisclosureProtectionEstimate

__all__ = ["DisclosureProtection", "DisclosureProtectionEstimate"]
