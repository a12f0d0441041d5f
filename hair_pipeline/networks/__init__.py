"""The frozen networks and the heads that this project trained."""
