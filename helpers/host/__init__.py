"""The only package that imports Agent Zero or touches its objects."""
