/* An extension module that reads objects at the offsets of CPython 3.14's ABI, without its headers. */

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef void *Object;

extern Object PyUnicode_New(ptrdiff_t size, uint32_t max_char);
extern Object PyModuleDef_Init(void *definition);
extern char PyBool_Type[], PyBytes_Type[], PyCell_Type[], PyDict_Type[], PyFloat_Type[], PyFunction_Type[];
extern char PyList_Type[], PyLong_Type[], PyMethod_Type[], PySlice_Type[], PyTuple_Type[], PyType_Type[];
extern char PyUnicode_Type[], _Py_NoneStruct[];

#define AT(type, object, offset) (*(type *)((char *)(object) + (offset)))
#define TYPE(object) AT(char *, object, 8)
#define NAME(object) AT(const char *, TYPE(object), 24)
#define SIZE(object) AT(ptrdiff_t, object, 16)
#define ASCII(object) ((char *)(object) + 40)

static void describe_into(char *out, Object object) {
    char *type = TYPE(object);
    if (object == _Py_NoneStruct) {
        sprintf(out, "None, immortal %d", AT(int32_t, object, 0) < 0);
    } else if (type == PyLong_Type || type == PyBool_Type) {
        /* The sign and the number of digits. The bit between, CPython's mark on its cached ints, is not set by Krait. */
        sprintf(out, "%s, tag %td, digit %u", NAME(object), SIZE(object) & ~4, AT(uint32_t, object, 24));
    } else if (type == PyFloat_Type) {
        sprintf(out, "float %g", AT(double, object, 16));
    } else if (type == PyBytes_Type) {
        sprintf(out, "bytes of %td: %s", SIZE(object), (char *)object + 32);
    } else if (type == PyUnicode_Type) {
        unsigned state = AT(uint32_t, object, 32), kind = state >> 2 & 7, first = 0;
        memcpy(&first, (char *)object + (state & 64 ? 40 : 56), kind);
        sprintf(out, "str of %td, kind %u, first %u", SIZE(object), kind, first);
    } else if (type == PyTuple_Type) {
        sprintf(out, "tuple of %td from %s", SIZE(object), NAME(AT(Object, object, 32)));
    } else if (type == PyList_Type) {
        sprintf(out, "list of %td from %s", SIZE(object), NAME(AT(Object *, object, 24)[0]));
    } else if (type == PyDict_Type) {
        sprintf(out, "dict of %td", SIZE(object));
    } else if (type == PySlice_Type || type == PyMethod_Type) {
        sprintf(out, "%s: %s, %s", NAME(object), NAME(AT(Object, object, 16)), NAME(AT(Object, object, 24)));
    } else if (type == PyCell_Type) {
        sprintf(out, "cell of %s", NAME(AT(Object, object, 16)));
    } else if (type == PyFunction_Type) {
        Object code = AT(Object, object, 48);
        sprintf(out, "function %s of %d, code %s", ASCII(AT(Object, object, 32)), AT(int, code, 52), ASCII(AT(Object, code, 120)));
    } else if (type == PyType_Type) {
        sprintf(out, "type %s, size %td + %td, base %s, order of %td", AT(const char *, object, 24), AT(ptrdiff_t, object, 32),
                AT(ptrdiff_t, object, 40), AT(const char *, AT(Object, object, 256), 24), SIZE(AT(Object, object, 344)));
    } else if (AT(unsigned long, type, 168) & 1ul << 30) {
        sprintf(out, "%s with %td arguments", NAME(object), SIZE(AT(Object, object, 24)));
    } else {
        ptrdiff_t (*length)(Object) = AT(void *, AT(void *, type, 104), 0);
        sprintf(out, "%s of %td, used %td", NAME(object), length(object), AT(ptrdiff_t, object, 24));
    }
}

static Object describe(Object module, Object object) {
    char text[200];
    (void)module;
    describe_into(text, object);
    Object result = PyUnicode_New((ptrdiff_t)strlen(text), 127);
    memcpy(ASCII(result), text, strlen(text));
    return result;
}

static struct {
    const char *name;
    Object (*function)(Object, Object);
    int flags;
    const char *doc;
} methods[] = {{"describe", describe, 8, "Say what C sees."}, {0}};

static struct {
    int64_t count;
    void *base[4];
    const char *name, *doc;
    ptrdiff_t size;
    void *methods, *slots, *hooks[3];
} definition = {.count = 3ll << 30, .name = "probe", .doc = "Reads objects.", .methods = methods};

Object PyInit_probe(void) { return PyModuleDef_Init(&definition); }
