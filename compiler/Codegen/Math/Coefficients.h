// Written by scripts/fit_math.py. Each polynomial starts with its constant term.

#ifndef STEPWELL_COMPILER_CODEGEN_MATH_COEFFICIENTS_H
#define STEPWELL_COMPILER_CODEGEN_MATH_COEFFICIENTS_H

namespace stepwell {
// clang-format off
// NOLINTBEGIN(modernize-use-std-numbers)

/// exp(r) = 1 + r + r^2 P(r), on [-0.347, 0.347]. Error 1.4e-08.
inline constexpr double kExp[] = {
    0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646};

/// 2^r = P(r), on [-0.5, 0.5]. Error 3.0e-09.
inline constexpr double kExp2[] = {
    1.0, 0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326463};

/// log(1 + f) = f + f^2 P(f), on [-0.293, 0.414]. Error 4.2e-09.
inline constexpr double kLog[] = {
    -0.49999988, 0.33333325, -0.2500161, 0.20002013, -0.1660843, 0.14180596, -0.132475, 0.12914729,
    -0.0762317};

/// log(erfc(a)) = -a + a P(a), on [0, 4]. Error 3.9e-08.
inline constexpr double kErf[] = {
    -0.12837921, -0.63661623, -0.10281739, 0.01933354, -0.0002270339, -0.0012328627, 0.00037303055,
    -3.9433864e-05};

/// erfc(a) = exp(-a^2) P(q) / (a + 2), with q = a / (a + 2), on [0, 0.84]. Error 2.3e-08.
inline constexpr double kErfc[] = {
    2.0, -2.513511, 0.9727379, 0.4265665, -0.2194415, -0.107680045, -0.17700236, 0.2357384,
    -0.030209882, -0.02306331};

/// 2^r = P(r), on [-0.5, 0.5]. Error 4.7e-11.
inline constexpr double kWideExp2[] = {
    1.0, 0.6931471807045314, 0.2402265106656127, 0.0555041036599336, 0.009618038132038034,
    0.0013333935054158385, 0.00015466756323586448, 1.5196156851165231e-05};

/// log2((1 + s) / (1 - s)) = s P(z), with z = s^2, on [0, 0.0295]. Error 4.3e-12.
inline constexpr double kWideLog2[] = {
    2.885390081790274, 0.9617966731044523, 0.5770836309937581, 0.41166990717285484,
    0.34078312180331055};

/// sin(r) = r P(z), with z = r^2, on [0, 2.47]. Error 2.4e-11.
inline constexpr double kWideSin[] = {
    1.0, -0.16666666626099053, 0.008333331106394209, -0.00019840867912545147, 2.752536876558445e-06,
    -2.3888626872251166e-08};

// NOLINTEND(modernize-use-std-numbers)
// clang-format on
} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_MATH_COEFFICIENTS_H
