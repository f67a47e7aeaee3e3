/* Machine code that is not yet linked, whatever the class of its ELF file. */
#ifndef CODEGEN_NATIVE_OBJECT_H
#define CODEGEN_NATIVE_OBJECT_H

#include "codegen/native/backend.h"

enum section_kind { SECTION_CODE, SECTION_CONSTANTS, SECTION_ZEROS, SECTION_COUNT };

struct symbol {
    const char *name;
    bool is_defined;
    bool is_global;
    int type; /* ELF's */
    enum section_kind section;
    uint64_t offset;
    uint64_t size;
};

struct relocation {
    uint64_t offset;
    uint32_t type; /* ELF's */
    const struct symbol *symbol;
    int64_t addend; /* on Thumb it is in the section's bytes instead */
};

struct section {
    struct text bytes;
    uint64_t alignment;
    LIST_OF(struct relocation *);
};

struct object {
    struct context *cx;
    const struct processor *processor;
    struct section sections[SECTION_COUNT];
    struct {
        LIST_OF(struct symbol *);
    } symbols;
    struct table named; /* the symbols that units share */
    uint32_t flags;     /* these two tell a linker the conventions that the code follows */
    struct text attributes;
};

/* Joins compiled units. Each one's function gets the unit's name, and is local. */
struct object *join_units(struct context *cx, const struct processor *processor, struct units units);
/* Returns where in the section they start. */
uint64_t add_bytes(struct object *object, enum section_kind kind, const void *bytes, size_t size,
                   uint64_t alignment);
/* It is undefined at first. */
struct symbol *symbol_named(struct object *object, const char *name);

#endif
