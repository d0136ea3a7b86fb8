"""The router: it decides which items each route is sent, and records that. Delivery then sends what the log says."""
