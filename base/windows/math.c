// Sends these functions to the Universal C Runtime, as Microsoft's compiler does. MinGW would link versions of its own,
// which use the x87 and are both slower and less exact.
#include <math.h>

#ifdef _UCRT

#define FORWARD(name, parameters, arguments)                               \
    extern __typeof__(name) *const runtime_##name __asm__("__imp_" #name); \
    double name parameters {                                               \
        return runtime_##name arguments;                                   \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's names are reserved
FORWARD(sin, (double angle), (angle))
FORWARD(cos, (double angle), (angle))
FORWARD(atan2, (double rise, double run), (rise, run))
FORWARD(exp, (double exponent), (exponent))
FORWARD(log, (double number), (number))
FORWARD(pow, (double base, double exponent), (base, exponent))
FORWARD(fmod, (double dividend, double divisor), (dividend, divisor))
FORWARD(ldexp, (double mantissa, int exponent), (mantissa, exponent))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
