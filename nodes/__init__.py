"""The ComfyUI nodes, one to a file: a schema, and an `execute` that converts and calls hair_pipeline.

A node imports the library's networks and stages only when it runs, which keeps ComfyUI's start quick.
"""
