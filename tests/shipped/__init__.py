"""The wheel and the image as their users get them: `make test-wheel` and `make test-image`."""
