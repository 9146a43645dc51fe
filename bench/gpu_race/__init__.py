"""Times Stepwell on a GPU beside PyTorch's libraries and Triton. The GPU kit carries and starts it.

`programs` is for making the kit. The rest needs only PyTorch and, from `harness`, `timing` and
`errors`.
"""
