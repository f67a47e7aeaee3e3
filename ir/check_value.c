/* Names in scope, and the rules by which a literal gets its type. */
#include "ir/check.h"

#include "ir/table.h"
#include "ir/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char unnamed[] = "result";

static bool binds(const struct scope *scope, enum binding_kind kind, const char *name)
{
    return scope->binding->kind == kind && !strcmp(scope->binding->name, name);
}

static const struct scope *extend_scope(struct context *cx, const struct scope *scope,
                                        const struct binding *binding, uint64_t path)
{
    struct scope *copy = scope ? arena_copy(cx, scope, 1, sizeof *scope) : NEW(cx, struct scope);
    if (!scope || binds(scope, binding->kind, binding->name))
        copy->binding = binding;
    else
        copy->branches[path & 1] = extend_scope(cx, scope->branches[path & 1], binding, path >> 1);
    return copy;
}

struct binding *declare(struct checker *c, enum binding_kind kind, const char *name)
{
    struct binding *binding = NEW(c->cx, struct binding);
    *binding = (struct binding){kind, name, c->scope};
    c->scope = extend_scope(c->cx, c->scope, binding, hash_text(name));
    c->steps++;
    return binding;
}

void declare_value(struct checker *c, const char *name, struct part value)
{
    declare(c, BINDING_VALUE, name)->value = value;
}

const struct binding *look_up(const struct checker *c, enum binding_kind kind, const char *name)
{
    const struct scope *scope = c->scope;
    for (uint64_t path = hash_text(name); scope && !binds(scope, kind, name); path >>= 1)
        scope = scope->branches[path & 1];
    return scope ? scope->binding : NULL;
}

struct var *look_up_array(struct checker *c, struct token name)
{
    struct part part = check_single(c, &(struct node){NODE_NAME, name});
    if (!part.array)
        refuse(c, name.loc, "expected an array, but '%s' is a scalar %s", name.text, part_text(c, part));
    return part.array;
}

struct part scalar_part(struct loc loc, struct expr *scalar)
{
    return (struct part){loc, .scalar = scalar};
}

struct part part_of_array(struct checker *c, struct loc loc, struct var *array)
{
    return array->shape.count ? (struct part){loc, .array = array}
                              : scalar_part(loc, make_scalar_read(c->cx, array));
}

struct parts one_part(struct checker *c, struct part part)
{
    return (struct parts){arena_copy(c->cx, &part, 1, sizeof part), 1};
}

static bool is_float_literal(const struct node *literal)
{
    const char *text = literal->token.text;
    return strncmp(text, "0x", 2) != 0 && strpbrk(text, ".eEi");
}

enum scalar part_type(struct part part)
{
    if (part.literal)
        return is_float_literal(part.literal) ? TYPE_F32 : TYPE_I32;
    return part.array ? part.array->type : part.scalar->type;
}

struct shape part_shape(struct part part)
{
    return part.array ? part.array->shape : (struct shape){0};
}

const char *part_text(struct checker *c, struct part part)
{
    return type_text(c->cx, part_type(part), part_shape(part));
}

static bool read_float(const struct node *literal, enum scalar type, union number *value)
{
    const char *text = literal->token.text;
    double size = type == TYPE_F32 ? strtof(text, NULL) : round_float(type, strtod(text, NULL));
    value->f = literal->negative ? -size : size;
    return isfinite(size) || !strcmp(text, "inf");
}

static bool read_integer(const struct node *literal, enum scalar type, union number *value)
{
    const char *text = literal->token.text;
    struct interval range = scalar_range(type);
    errno = 0;
    uint64_t size = strtoull(text, NULL, strncmp(text, "0x", 2) != 0 ? 10 : 16);
    value->i = (int64_t)(literal->negative ? 0 - size : size);
    return !errno && size <= (literal->negative ? 0 - (uint64_t)range.lo : (uint64_t)range.hi);
}

struct part settle(struct checker *c, struct part part, enum scalar type)
{
    const struct node *literal = part.literal;
    if (!literal)
        return part;
    if (type == TYPE_BOOL || (is_float_literal(literal) && !is_float(type)))
        type = part_type(part);
    union number value;
    if (!(is_float(type) ? read_float : read_integer)(literal, type, &value))
        refuse(c, part.loc, "%s%.60s does not fit in %s", literal->negative ? "-" : "", literal->token.text,
               scalar_name(type));
    return scalar_part(part.loc, make_const(c->cx, type, value));
}

void unify(struct checker *c, struct part *parts, int count, struct token where)
{
    enum scalar type = TYPE_I32;
    for (int i = 0; i < count; i++)
        if (parts[i].literal && is_float_literal(parts[i].literal))
            type = TYPE_F32;
    for (int i = count - 1; i >= 0; i--)
        if (!parts[i].literal)
            type = part_type(parts[i]);
    for (int i = 0; i < count; i++) {
        parts[i] = settle(c, parts[i], type);
        if (part_type(parts[i]) != part_type(parts[0]) ||
            !shapes_equal(part_shape(parts[i]), part_shape(parts[0])))
            refuse(c, where.loc,
                   "expected one type in '%s', found %s and %s; types never convert by themselves",
                   where.text, part_text(c, parts[0]), part_text(c, parts[i]));
    }
}

struct part require(struct checker *c, struct part part, enum scalar type, struct shape shape,
                    const char *what)
{
    part = settle(c, part, type);
    if (part_type(part) != type || !shapes_equal(part_shape(part), shape))
        refuse(c, part.loc, "expected %s for %s, found %s", type_text(c->cx, type, shape), what,
               part_text(c, part));
    return part;
}

struct expr *require_scalar(struct checker *c, struct part part)
{
    if (part.array)
        refuse(c, part.loc, "expected a scalar, found an array %s", part_text(c, part));
    return settle(c, part, part_type(part)).scalar;
}

struct expr *element_of(struct checker *c, struct part part, struct vars axes)
{
    return part.array ? make_read(c->cx, part.array, make_vars(c->cx, axes), NULL) : require_scalar(c, part);
}

struct parts emit(struct checker *c, struct stmt *stmt, struct loc loc)
{
    if (stmt->axes.count + stmt->folded.count + stmt->place.count > MAX_AXES)
        fail_at(c->cx, FAULT_UNSUPPORTED, loc, "this operation is over the limit of %d axes", MAX_AXES);
    if (c->body->count == MAX_OPERATIONS)
        fail_at(c->cx, FAULT_UNSUPPORTED, loc, "this function is over the limit of %d operations",
                MAX_OPERATIONS);
    stmt->loc = loc;
    PUSH(c->cx, *c->body, stmt);
    struct parts parts = {0};
    EACH (var, result, stmt->results)
        PUSH(c->cx, parts, part_of_array(c, loc, result));
    return parts;
}
