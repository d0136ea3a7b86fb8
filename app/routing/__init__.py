"""The router: it decides which items each route is told, and records that. Delivery then sends what the log says."""
