"""Remove a drifting baseline from a simulated spectrum by quantile trend filtering.

Peaks only add to the signal, so a low quantile passes under them where a mean would be pulled up.
"""

import argparse

import numpy as np

import quantilepath as qp

POINTS, PEAKS, NOISE, TAU = 2_000, 14, 0.1, 0.1

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--plot", metavar="FILE", help="save a figure, which needs matplotlib")
arguments = parser.parse_args()

rng = np.random.default_rng(0)
channel = np.arange(POINTS, dtype=float)
drift = 3 * np.exp(-channel / 700) + np.sin(channel / 250)
centres = np.linspace(100, POINTS - 100, PEAKS) + rng.uniform(-30, 30, PEAKS)
heights, widths = rng.uniform(1, 5, PEAKS), rng.uniform(3, 8, PEAKS)
peaks = np.exp(-0.5 * ((channel[:, None] - centres) / widths) ** 2) @ heights
spectrum = drift + peaks + rng.normal(0, NOISE, POINTS)

# A criterion would let the trend climb the peaks, since they are signal too. So lambda is set by
# hand, stiff enough to bridge a peak; anything within a factor of ten does about as well.
baseline = qp.fit_trend(channel, spectrum, TAU, order=2, lam=5_000)
corrected = spectrum - baseline.fitted
corrected -= np.median(corrected)  # a low quantile runs along the bottom of the noise

print(baseline.summary())
tops = np.rint(centres).astype(int)
print("\nMean error of the peak heights")
for name, signal in {"raw": spectrum, "corrected": corrected}.items():
    print(f"{name:>12}: {np.abs(signal - peaks)[tops].mean():.3f}")
print(f"{'noise alone':>12}: {np.abs(spectrum - drift - peaks)[tops].mean():.3f}")

if arguments.plot:
    ax = baseline.plot()
    ax.set(xlabel="channel", ylabel="intensity")
    ax.figure.savefig(arguments.plot)
