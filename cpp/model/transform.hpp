// The way between a response y and the variable z that a process models as normal.
#pragma once

namespace krigo {

struct Moments {
    double mean, variance;
};

// y = pole + w / gain, where w = exp(rate z) from `least` to `most`, and follows its tangents
// beyond. Rate and gain have one sign. A rate of zero stands for y = z.
class Transform {
public:
    Transform() = default;
    Transform(double pole, double gain, double rate, double least, double most);

    bool is_identity() const { return rate == 0; }
    double forward(double y) const;
    double slope(double y) const; // dz/dy
    double inverse(double z) const;
    // Of y, for a normal z.
    Moments moments(double mean, double std) const;

    double pole = 0, gain = 1, rate = 0, least = 0, most = 0;

private:
    Moments of_w(double mean, double std) const;

    double low_ = 0, high_ = 0; // log(least), log(most)
};

} // namespace krigo
