#include "codegen/native/elf_writer.h"

#include <elf.h>
#include <string.h>

/* The numbers of the first sections. The object's own follow, in the order of their kinds. */
enum { NAMES = 1, SYMBOLS, FIRST_OWN };

struct writer {
    const struct object *object;
    bool is_narrow; /* of the 32-bit class */
    struct text file;
    struct text names;    /* of symbols and of sections */
    struct table numbers; /* of symbols */
    LIST_OF(Elf64_Shdr);
};

#define APPEND(text, type, ...) text_append(text, &(type){__VA_ARGS__}, sizeof(type))

static uint32_t add_name(struct writer *w, const char *name)
{
    text_append(&w->names, name, strlen(name) + 1);
    return (uint32_t)(w->names.size - strlen(name) - 1);
}

static void pad(struct text *file, uint64_t alignment)
{
    while (alignment && file->size % alignment)
        text_append(file, "", 1);
}

static Elf64_Shdr place_section(struct writer *w, const char *name, Elf64_Shdr section,
                                const struct text *bytes)
{
    section.sh_name = add_name(w, name);
    pad(&w->file, section.sh_addralign);
    section.sh_offset = w->file.size;
    section.sh_size = bytes->size;
    text_append(&w->file, text_string(bytes), bytes->size);
    return section;
}

static void add_section(struct writer *w, const char *name, Elf64_Shdr section, const struct text *bytes)
{
    section = place_section(w, name, section, bytes);
    PUSH(w->file.cx, *w, section);
}

static void add_symbol(struct writer *w, struct text *table, const struct symbol *symbol, int binding)
{
    uint32_t name = add_name(w, symbol->name);
    unsigned char info = (unsigned char)ELF64_ST_INFO(binding, symbol->type);
    uint16_t section = symbol->is_defined ? (uint16_t)(FIRST_OWN + symbol->section) : SHN_UNDEF;
    table_add(&w->numbers, symbol, (int64_t)w->numbers.count);
    if (w->is_narrow)
        APPEND(table, Elf32_Sym, name, (uint32_t)symbol->offset, (uint32_t)symbol->size, info, 0, section);
    else
        APPEND(table, Elf64_Sym, name, info, 0, section, symbol->offset, symbol->size);
}

/* ELF wants the local ones first. */
static Elf64_Shdr place_symbols(struct writer *w)
{
    struct text table = {w->file.cx};
    Elf64_Shdr section = {.sh_type = SHT_SYMTAB, .sh_link = NAMES, .sh_addralign = sizeof(uint64_t)};
    add_symbol(w, &table, arena_copy(table.cx, &(struct symbol){""}, 1, sizeof(struct symbol)), STB_LOCAL);
    section.sh_entsize = table.size;
    for (int binding = STB_LOCAL; binding <= STB_GLOBAL; binding++) {
        section.sh_info = (uint32_t)w->numbers.count;
        EACH (symbol, symbol, w->object->symbols)
            if ((symbol->is_global || !symbol->is_defined) == (binding == STB_GLOBAL))
                add_symbol(w, &table, symbol, binding);
    }
    return place_section(w, ".symtab", section, &table);
}

static void add_relocations(struct writer *w, const char *name, enum section_kind kind)
{
    struct text table = {w->file.cx};
    EACH (relocation, r, w->object->sections[kind]) {
        uint32_t symbol = (uint32_t)table_number(&w->numbers, r->symbol);
        if (w->is_narrow)
            APPEND(&table, Elf32_Rel, (uint32_t)r->offset, ELF32_R_INFO(symbol, r->type));
        else
            APPEND(&table, Elf64_Rela, r->offset, ELF64_R_INFO(symbol, r->type), r->addend);
    }
    Elf64_Shdr section = {.sh_type = w->is_narrow ? SHT_REL : SHT_RELA,
                          .sh_flags = SHF_INFO_LINK,
                          .sh_link = SYMBOLS,
                          .sh_info = FIRST_OWN + kind,
                          .sh_addralign = sizeof(uint64_t),
                          .sh_entsize = w->is_narrow ? sizeof(Elf32_Rel) : sizeof(Elf64_Rela)};
    if (table.size)
        add_section(w, format(table.cx, "%s%s", w->is_narrow ? ".rel" : ".rela", name), section, &table);
}

static void add_own_sections(struct writer *w)
{
    static const char *const names[] = {".text", ".rodata", ".bss"};
    static const uint64_t flags[] = {SHF_EXECINSTR, 0, SHF_WRITE};
    for (int kind = 0; kind < SECTION_COUNT; kind++) {
        const struct section *own = &w->object->sections[kind];
        add_section(w, names[kind],
                    (Elf64_Shdr){.sh_type = kind == SECTION_ZEROS ? SHT_NOBITS : SHT_PROGBITS,
                                 .sh_flags = SHF_ALLOC | flags[kind],
                                 .sh_addralign = own->alignment},
                    &own->bytes);
    }
    for (int kind = 0; kind < SECTION_COUNT; kind++)
        add_relocations(w, names[kind], (enum section_kind)kind);
    if (w->object->attributes.size)
        add_section(w, ".ARM.attributes", (Elf64_Shdr){.sh_type = SHT_ARM_ATTRIBUTES},
                    &w->object->attributes);
    /* Without it, a linker makes the stack executable. A bare program has no such notes, and wants none. */
    else
        add_section(w, ".note.GNU-stack", (Elf64_Shdr){.sh_type = SHT_PROGBITS}, &(struct text){w->file.cx});
}

static void add_section_header(struct writer *w, Elf64_Shdr s)
{
    if (w->is_narrow)
        APPEND(&w->file, Elf32_Shdr, s.sh_name, s.sh_type, (uint32_t)s.sh_flags, 0, (uint32_t)s.sh_offset,
               (uint32_t)s.sh_size, s.sh_link, s.sh_info, (uint32_t)s.sh_addralign, (uint32_t)s.sh_entsize);
    else
        text_append(&w->file, &s, sizeof s);
}

static void fill_header(struct writer *w, size_t section_headers)
{
    static const uint16_t machines[] = {[ARCHITECTURE_X86_64] = EM_X86_64,
                                        [ARCHITECTURE_AARCH64] = EM_AARCH64,
                                        [ARCHITECTURE_THUMB] = EM_ARM};
#define FILL(bits)                                                                                         \
    memcpy(                                                                                                \
        w->file.bytes,                                                                                     \
        &(Elf##bits##_Ehdr){{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, ELFDATA2LSB, EV_CURRENT}, \
                            ET_REL,                                                                        \
                            machines[w->object->processor->architecture],                                  \
                            EV_CURRENT,                                                                    \
                            .e_shoff = (Elf##bits##_Off)section_headers,                                   \
                            .e_flags = w->object->flags,                                                   \
                            .e_ehsize = sizeof(Elf##bits##_Ehdr),                                          \
                            .e_shentsize = sizeof(Elf##bits##_Shdr),                                       \
                            .e_shnum = (uint16_t)w->count,                                                 \
                            .e_shstrndx = NAMES},                                                          \
        sizeof(Elf##bits##_Ehdr))
    if (w->is_narrow)
        FILL(32);
    else
        FILL(64);
}

struct text write_elf(const struct object *object)
{
    struct context *cx = object->cx;
    struct writer w = {object, object->processor->architecture == ARCHITECTURE_THUMB, {cx}, {cx}, {cx}};
    APPEND(&w.file, Elf64_Ehdr, {0});
    add_name(&w, "");
    while (w.count < FIRST_OWN)
        PUSH(cx, w, (Elf64_Shdr){0});
    w.at[SYMBOLS] = place_symbols(&w);
    add_own_sections(&w);
    w.at[NAMES] = place_section(&w, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB}, &w.names);
    pad(&w.file, sizeof(uint64_t));
    fill_header(&w, w.file.size);
    for (int i = 0; i < w.count; i++)
        add_section_header(&w, w.at[i]);
    return w.file;
}
