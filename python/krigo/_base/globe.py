"""Longitude and latitude as points in space, where distances have no seam."""

from typing import NamedTuple, Self

import numpy as np

from krigo._base.typing import Floats, Rows

_RADIUS = 180 / np.pi  # so that short distances are in degrees of arc
_REGIONAL = 0.5  # the length of the mean unit vector; that of a hemisphere


def _unit_vectors(lon: Floats, lat: Floats) -> Floats:
    lon, lat = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def _tangents(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    """Eastward and northward."""
    return _unit_vectors(lon + 90, 0 * lat), _unit_vectors(lon, lat + 90)


class Globe(NamedTuple):
    """Axes east, north and up at the `centre` of the data, or on the equator for global data.

    East and north take the places of the two inputs, and up is a further, last column. A kernel
    reads it wherever it reads east, so the two share a length scale.
    """

    lon: int
    lat: int
    centre: tuple[float, float]

    @classmethod
    def around(cls, X: Floats, lon: int, lat: int) -> Self:
        x, y, z = mean = _unit_vectors(X[:, lon], X[:, lat]).mean(axis=0)
        middle = 180.0 * (X[:, lon].max() > 180)  # of the convention in use
        if np.linalg.norm(mean) < _REGIONAL:
            return cls(lon, lat, (middle, 0.0))
        longitude = (np.degrees(np.arctan2(y, x)) - middle + 180) % 360 + middle - 180
        return cls(lon, lat, (float(longitude), float(np.degrees(np.arctan2(z, np.hypot(x, y))))))

    @property
    def _axes(self) -> Floats:
        lon, lat = np.array(self.centre)
        return np.stack([*_tangents(lon, lat), _unit_vectors(lon, lat)])

    def _on_axes(self, vectors: Floats) -> Floats:
        return np.asarray(np.einsum("ik,ak->ia", vectors, self._axes))

    def embed(self, X: Rows) -> Floats:
        """(m, d) to (m, d + 1)."""
        points = np.column_stack([np.asarray(X, dtype=np.float64), np.empty(len(X))])
        lon, lat = points[:, self.lon], points[:, self.lat]
        for name, values, limit in (("latitude", lat, 90), ("longitude", lon, 720)):
            if (beyond := np.abs(values) > limit).any():
                raise ValueError(
                    f"Row {beyond.argmax()} has the {name} {values[beyond.argmax()]:g}. lon_lat "
                    "takes degrees, with the longitude first."
                )
        points[:, [self.lon, self.lat, -1]] = _RADIUS * self._on_axes(_unit_vectors(lon, lat))
        return points

    def restore(self, points: Floats) -> Floats:
        """The inverse of `embed`, with longitudes within 180 degrees of the centre."""
        x, y, z = np.einsum("ia,ak->ki", points[:, [self.lon, self.lat, -1]], self._axes)
        X, west = points[:, :-1].copy(), self.centre[0] - 180
        X[:, self.lon] = (np.degrees(np.arctan2(y, x)) - west) % 360 + west
        X[:, self.lat] = np.degrees(np.arctan2(z, np.hypot(x, y)))
        return X

    def slopes(self, points: Floats, gradient: Floats) -> Floats:
        """Derivatives (m, d + 1, targets) at these points, as those by the inputs themselves."""
        lon, lat = self.restore(points)[:, [self.lon, self.lat]].T
        east, north = map(self._on_axes, _tangents(lon, lat))
        in_space, result = gradient[:, [self.lon, self.lat, -1]], gradient[:, :-1].copy()
        for j, step in ((self.lon, east * np.cos(np.radians(lat))[:, None]), (self.lat, north)):
            result[:, j] = np.einsum("ia,iat->it", step, in_space)
        return result
