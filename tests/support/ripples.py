"""The part of ripples.toml that the command's tests and the package's have in common."""

# Noise, an earlier time level, a coefficient, a field that only the outputs need, a source and probes. Each
# case has its own grid, parameter `damping`, and fields `u`, `c` and `energy`.
RIPPLES_MODEL = """
[model]
update = '''
u = u + damping * (u - u[t-1]) + c * laplace(u) + 0.01 * normal()
energy = u^2
'''

[[sources]]
field = "u"
at = { x = 20.3, y = 30.1 }
value = "sin(0.1 * t + 1)"

[probes.line]
value = "u"
at = { x = { range = [1, "nx - 6"], count = 7 }, y = "ny / 2" }

[probes.rare]
value = "energy - u[t-1]"
at = { x = 5, y = 5 }
every = 7
"""
