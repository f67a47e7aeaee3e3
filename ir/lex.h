/* Tokens of the `.seg` language. */
#ifndef IR_LEX_H
#define IR_LEX_H

#include "ir/context.h"

enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_KEYWORD, TOKEN_NUMBER, TOKEN_SYMBOL };

struct token {
    enum token_kind kind;
    struct loc loc;
    const char *text;
};

/* Reads the token of the context's source at `*offset`, and moves past it. */
struct token next_token(struct context *cx, size_t *offset);
bool is_keyword(const char *word);

#endif
