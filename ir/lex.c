#include "ir/lex.h"

#include "ir/scalar.h"
#include "ir/text.h"

#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Each inlining of a def reads its names and numbers again. */
enum { MAX_TOKEN_BYTES = 255 };

static const char *const keywords[] = {
    "size", "op",   "def",     "fn",   "neutral", "commutative", "const", "let",  "group", "map",  "reduce",
    "scan", "hist", "scatter", "with", "into",    "if",          "then",  "else", "inf",   "true", "false"};

/* A symbol comes before any that is its prefix. */
static const char *const symbols[] = {"->", "=>", "??", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "(",
                                      ")",  "[",  "]",  "{",  "}",  ",",  ";",  ":",  "=",  "<",  ">",  "+",
                                      "-",  "*",  "/",  "%",  "&",  "^",  "|",  "!",  "~",  "@"};

bool is_keyword(const char *word)
{
    enum scalar type;
    for (int i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(keywords[i], word))
            return true;
    return scalar_from_name(word, &type);
}

/* The source is followed by a zero byte, which ends every scan. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f\v");
        if (*at != '#')
            return at;
        at += strcspn(at, "\r\n");
    }
}

static size_t number_length(const char *at)
{
    size_t length = at[0] == '0' && at[1] == 'x' ? strspn(at + 2, DIGITS "abcdefABCDEF") : 0;
    if (length)
        return 2 + length;
    length = strspn(at, DIGITS);
    if (at[length] == '.' && strspn(at + length + 1, DIGITS))
        length += 1 + strspn(at + length + 1, DIGITS);
    if (at[length] != 'e' && at[length] != 'E')
        return length;
    size_t digits_at = length + 1 + (at[length + 1] == '+' || at[length + 1] == '-');
    size_t digits = strspn(at + digits_at, DIGITS);
    return digits ? digits_at + digits : length;
}

static _Noreturn void refuse_character(struct context *cx, struct loc loc, unsigned char byte)
{
    if (byte == 0 || byte >= 0xFE)
        fail(cx, FAULT_INPUT, "%s is not UTF-8 text: it may be UTF-16, or not a .seg file", cx->source_name);
    if (byte >= 0x80)
        fail_at(cx, FAULT_INPUT, loc, "a character that is not ASCII may stand only in a comment");
    if (byte < ' ' || byte == 0x7F)
        fail_at(cx, FAULT_INPUT, loc, "unexpected control character 0x%02X", byte);
    fail_at(cx, FAULT_INPUT, loc, "unexpected character '%c'", byte);
}

struct token next_token(struct context *cx, size_t *offset)
{
    const char *at = skip_blanks(cx->source + *offset);
    *offset = (size_t)(at - cx->source);
    struct token token = {TOKEN_END, {(uint32_t)*offset + 1}, ""};
    if (*offset == cx->source_size)
        return token;
    if (*at && strchr(DIGITS, *at)) {
        token.kind = TOKEN_NUMBER;
        token.text = format(cx, "%.*s", (int)number_length(at), at);
    } else if (*at && strchr(LETTERS, *at)) {
        token.text = format(cx, "%.*s", (int)strspn(at, LETTERS DIGITS), at);
        token.kind = is_keyword(token.text) ? TOKEN_KEYWORD : TOKEN_NAME;
    }
    for (int i = 0; i < COUNT_OF(symbols) && token.kind == TOKEN_END; i++)
        if (!strncmp(at, symbols[i], strlen(symbols[i])))
            token = (struct token){TOKEN_SYMBOL, token.loc, symbols[i]};
    if (token.kind == TOKEN_END)
        refuse_character(cx, token.loc, (unsigned char)*at);
    if (strlen(token.text) > MAX_TOKEN_BYTES)
        fail_at(cx, FAULT_UNSUPPORTED, token.loc, "this %s is over the limit of %d characters",
                token.kind == TOKEN_NUMBER ? "number" : "name", MAX_TOKEN_BYTES);
    *offset += strlen(token.text);
    return token;
}
