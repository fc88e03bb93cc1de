"""Private ad measurement: devices, a publisher and helpers. Nothing here is public."""
