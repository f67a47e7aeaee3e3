/* Links an object into an image that needs no relocation:
 *
 *   slots for the addresses of imports | stubs that jump through them | their names | constants | code */
#include "codegen/native/image.h"

#include "runtime/plan_format.h"

#include <elf.h>
#include <inttypes.h>

enum { SLOT_BYTES = 8, STUB_BYTES = 8, PAGE_BITS = 12 };

struct linker {
    const struct object *object;
    struct text image;
    struct table stubs; /* the place of each undefined symbol's */
    int64_t starts[SECTION_COUNT];
};

static void add_stub(struct linker *l, int64_t slot)
{
    int64_t distance = slot - (int64_t)l->image.size;
    /* jmp *slot(%rip), which is six bytes long; or ldr x16, slot and br x16. */
    uint64_t stub = l->object->processor->architecture == ARCHITECTURE_X86_64
                        ? 0x25FF | (uint64_t)(uint32_t)(distance - 6) << 16
                        : 0xD61F020058000010 | ((uint64_t)(distance / 4) & 0x7FFFF) << 5;
    text_append(&l->image, &stub, STUB_BYTES);
}

static uint32_t add_imports(struct linker *l)
{
    struct text names = {l->image.cx};
    uint32_t count = 0;
    EACH (symbol, symbol, l->object->symbols)
        count += !symbol->is_defined;
    EACH (symbol, symbol, l->object->symbols)
        if (!symbol->is_defined) {
            text_append(&l->image, &(uint64_t){(uint64_t)count * (SLOT_BYTES + STUB_BYTES) + names.size},
                        SLOT_BYTES);
            text_append(&names, symbol->name, strlen(symbol->name) + 1);
        }
    EACH (symbol, symbol, l->object->symbols)
        if (!symbol->is_defined) {
            int64_t slot = (int64_t)l->stubs.count * SLOT_BYTES;
            table_add(&l->stubs, symbol, (int64_t)l->image.size);
            add_stub(l, slot);
        }
    text_append(&l->image, text_string(&names), names.size);
    return count;
}

static void add_section(struct linker *l, enum section_kind kind)
{
    const struct section *section = &l->object->sections[kind];
    while (l->image.size % (size_t)max64(PLAN_BLOCK, (int64_t)section->alignment))
        text_append(&l->image, "", 1);
    l->starts[kind] = (int64_t)l->image.size;
    text_append(&l->image, text_string(&section->bytes), section->bytes.size);
}

static int64_t place_of(const struct linker *l, const struct symbol *symbol)
{
    return symbol->is_defined ? l->starts[symbol->section] + (int64_t)symbol->offset
                              : table_number(&l->stubs, symbol);
}

/* The bits to set in the word at `place`, for it to refer to `target`. False for a type that is not known. */
static bool encode(enum architecture architecture, uint32_t type, int64_t place, int64_t target,
                   uint32_t *bits)
{
    uint32_t pages = (uint32_t)((target >> PAGE_BITS) - (place >> PAGE_BITS));
    uint32_t in_page = (uint32_t)target % (1 << PAGE_BITS);
    *bits = (uint32_t)(target - place);
    if (architecture == ARCHITECTURE_X86_64)
        return type == R_X86_64_PC32 || type == R_X86_64_PLT32;
    switch (type) {
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: *bits = *bits >> 2 & 0x3FFFFFF; return true;
    case R_AARCH64_ADR_PREL_PG_HI21: *bits = (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5; return true;
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: *bits = in_page << 10; return true;
    case R_AARCH64_LDST16_ABS_LO12_NC: *bits = in_page / 2 << 10; return true;
    case R_AARCH64_LDST32_ABS_LO12_NC: *bits = in_page / 4 << 10; return true;
    case R_AARCH64_LDST64_ABS_LO12_NC: *bits = in_page / 8 << 10; return true;
    case R_AARCH64_LDST128_ABS_LO12_NC: *bits = in_page / 16 << 10; return true;
    default: return false;
    }
}

static void relocate(struct linker *l, enum section_kind kind)
{
    EACH (relocation, r, l->object->sections[kind]) {
        int64_t place = l->starts[kind] + (int64_t)r->offset;
        uint32_t bits;
        uint32_t word;
        if (!encode(l->object->processor->architecture, r->type, place, place_of(l, r->symbol) + r->addend,
                    &bits))
            fail(l->image.cx, FAULT_BUG,
                 "internal error: cannot link a relocation of type %" PRIu32 " to '%s'", r->type,
                 r->symbol->name);
        memcpy(&word, l->image.bytes + place, sizeof word);
        memcpy(l->image.bytes + place, &(uint32_t){word | bits}, sizeof word);
    }
}

struct text link_image(const struct object *object, struct table *places)
{
    struct linker l = {object, {object->cx}, {object->cx}};
    uint32_t imports = add_imports(&l);
    add_section(&l, SECTION_CONSTANTS);
    add_section(&l, SECTION_CODE);
    relocate(&l, SECTION_CONSTANTS);
    relocate(&l, SECTION_CODE);
    EACH (symbol, symbol, object->symbols)
        if (symbol->type == STT_FUNC)
            table_add(places, symbol->name, place_of(&l, symbol));
    struct text whole = {object->cx};
    text_append(&whole, &(struct plan_image){(uint32_t)l.image.size, imports}, sizeof(struct plan_image));
    text_append(&whole, text_string(&l.image), l.image.size);
    return whole;
}
