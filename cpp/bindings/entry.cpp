// Python imports each instruction set's module under a name of its own. They share one initialiser.
#include <Python.h>

extern "C" PyObject* PyInit_core();  // NOLINT(readability-identifier-naming)

PyMODINIT_FUNC QUANTILEPATH_ENTRY() { return PyInit_core(); }
