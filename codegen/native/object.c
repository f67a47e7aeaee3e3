/* Reads the ELF objects that LLVM has written, and joins them into one. */
#include "codegen/native/object.h"

#include <elf.h>
#include <string.h>

struct reader {
    struct object *object;
    const struct unit *unit;
    bool is_narrow; /* of the 32-bit class */
    Elf64_Shdr *sections;
    int64_t *starts; /* of each in the joined section of its kind; -1 if it is left out */
    struct symbol **symbols;
};

uint64_t add_bytes(struct object *object, enum section_kind kind, const void *bytes, size_t size,
                   uint64_t alignment)
{
    struct section *section = &object->sections[kind];
    size_t padding = alignment > 1 ? -section->bytes.size % alignment : 0;
    text_append(&section->bytes, arena_alloc(object->cx, padding, 1), padding);
    text_append(&section->bytes, bytes ? bytes : arena_alloc(object->cx, size, 1), size);
    section->alignment = alignment > section->alignment ? alignment : section->alignment;
    return section->bytes.size - size;
}

static struct symbol *new_symbol(struct object *object, const char *name)
{
    struct symbol *symbol = NEW(object->cx, struct symbol);
    symbol->name = name;
    PUSH(object->cx, object->symbols, symbol);
    return symbol;
}

struct symbol *symbol_named(struct object *object, const char *name)
{
    if (!table_get(&object->named, name))
        table_put(&object->named, name, new_symbol(object, name));
    return table_get(&object->named, name);
}

/* Record `index` of a table that starts at byte `start` of the unit. */
#define RECORD(type, r, start, index) \
    (*(type *)memcpy(&(type){0}, (r)->unit->code.bytes + (start) + (index) * sizeof(type), sizeof(type)))

static Elf64_Ehdr read_header(const struct reader *r)
{
    if (!r->is_narrow)
        return RECORD(Elf64_Ehdr, r, 0, 0);
    Elf32_Ehdr narrow = RECORD(Elf32_Ehdr, r, 0, 0);
    return (Elf64_Ehdr){.e_shoff = narrow.e_shoff, .e_flags = narrow.e_flags, .e_shnum = narrow.e_shnum};
}

static Elf64_Shdr read_section(const struct reader *r, uint64_t start, size_t index)
{
    if (!r->is_narrow)
        return RECORD(Elf64_Shdr, r, start, index);
    Elf32_Shdr s = RECORD(Elf32_Shdr, r, start, index);
    return (Elf64_Shdr){s.sh_name, s.sh_type, s.sh_flags, s.sh_addr,      s.sh_offset,
                        s.sh_size, s.sh_link, s.sh_info,  s.sh_addralign, s.sh_entsize};
}

static Elf64_Sym read_symbol(const struct reader *r, uint64_t start, size_t index)
{
    if (!r->is_narrow)
        return RECORD(Elf64_Sym, r, start, index);
    Elf32_Sym s = RECORD(Elf32_Sym, r, start, index);
    return (Elf64_Sym){s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size};
}

static Elf64_Rela read_relocation(const struct reader *r, uint64_t start, size_t index)
{
    if (!r->is_narrow)
        return RECORD(Elf64_Rela, r, start, index);
    Elf32_Rel narrow = RECORD(Elf32_Rel, r, start, index);
    return (Elf64_Rela){narrow.r_offset,
                        ELF64_R_INFO(ELF32_R_SYM(narrow.r_info), ELF32_R_TYPE(narrow.r_info))};
}

static enum section_kind kind_of(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_NOBITS      ? SECTION_ZEROS
           : section->sh_flags & SHF_EXECINSTR ? SECTION_CODE
                                               : SECTION_CONSTANTS;
}

/* Returns its start. Tables for unwinding are left out. */
static int64_t take_section(struct reader *r, const Elf64_Shdr *section)
{
    const char *bytes = r->unit->code.bytes + section->sh_offset;
    if (r->is_narrow && section->sh_type == SHT_ARM_ATTRIBUTES && !r->object->attributes.size)
        text_append(&r->object->attributes, bytes, section->sh_size);
    if (!(section->sh_flags & SHF_ALLOC) ||
        (section->sh_type != SHT_PROGBITS && section->sh_type != SHT_NOBITS))
        return -1;
    return (int64_t)add_bytes(r->object, kind_of(section), section->sh_type == SHT_NOBITS ? NULL : bytes,
                              section->sh_size, section->sh_addralign);
}

static struct symbol *take_symbol(struct reader *r, Elf64_Sym read, const char *name)
{
    struct object *object = r->object;
    if (read.st_shndx == SHN_UNDEF)
        return *name ? symbol_named(object, name) : NULL;
    if (read.st_shndx >= SHN_LORESERVE || r->starts[read.st_shndx] < 0)
        return NULL;
    int type = ELF64_ST_TYPE(read.st_info);
    /* A profiler shows the names of functions. */
    struct symbol *symbol = !strcmp(name, UNIT_ENTRY) ? symbol_named(object, r->unit->name)
                            : type == STT_FUNC
                                ? new_symbol(object, format(object->cx, "%s.%s", r->unit->name, name))
                                : new_symbol(object, type == STT_SECTION ? ".Lsection" : name);
    *symbol = (struct symbol){symbol->name,
                              true,
                              false,
                              type == STT_SECTION ? STT_NOTYPE : type,
                              kind_of(&r->sections[read.st_shndx]),
                              (uint64_t)r->starts[read.st_shndx] + read.st_value,
                              read.st_size};
    return symbol;
}

static void take_symbols(struct reader *r, const Elf64_Shdr *table)
{
    const char *names = r->unit->code.bytes + r->sections[table->sh_link].sh_offset;
    size_t count = table->sh_size / table->sh_entsize;
    r->symbols = NEW_ARRAY(r->object->cx, struct symbol *, count);
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym read = read_symbol(r, table->sh_offset, i);
        r->symbols[i] = take_symbol(r, read, names + read.st_name);
    }
}

static void take_relocations(struct reader *r, const Elf64_Shdr *table)
{
    struct context *cx = r->object->cx;
    for (size_t i = 0; r->starts[table->sh_info] >= 0 && i < table->sh_size / table->sh_entsize; i++) {
        Elf64_Rela read = read_relocation(r, table->sh_offset, i);
        struct relocation *relocation = NEW(cx, struct relocation);
        *relocation = (struct relocation){(uint64_t)r->starts[table->sh_info] + read.r_offset,
                                          ELF64_R_TYPE(read.r_info), r->symbols[ELF64_R_SYM(read.r_info)],
                                          read.r_addend};
        PUSH(cx, r->object->sections[kind_of(&r->sections[table->sh_info])], relocation);
    }
}

static void take_unit(struct object *object, const struct unit *unit)
{
    struct reader r = {object, unit, unit->code.bytes[EI_CLASS] == ELFCLASS32};
    Elf64_Ehdr header = read_header(&r);
    object->flags = header.e_flags;
    r.sections = NEW_ARRAY(object->cx, Elf64_Shdr, header.e_shnum);
    r.starts = NEW_ARRAY(object->cx, int64_t, header.e_shnum);
    for (size_t i = 0; i < header.e_shnum; i++) {
        r.sections[i] = read_section(&r, header.e_shoff, i);
        r.starts[i] = take_section(&r, &r.sections[i]);
    }
    for (size_t i = 0; i < header.e_shnum; i++)
        if (r.sections[i].sh_type == SHT_SYMTAB)
            take_symbols(&r, &r.sections[i]);
    for (size_t i = 0; r.symbols && i < header.e_shnum; i++)
        if (r.sections[i].sh_type == SHT_REL || r.sections[i].sh_type == SHT_RELA)
            take_relocations(&r, &r.sections[i]);
}

struct object *join_units(struct context *cx, const struct processor *processor, struct units units)
{
    struct object *object = NEW(cx, struct object);
    *object = (struct object){
        cx, processor, {{{cx}}, {{cx}}, {{cx}}}, .named = {cx, .by_text = true}, .attributes = {cx}};
    EACH (unit, unit, units)
        take_unit(object, unit);
    return object;
}
