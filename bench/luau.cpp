#include <cstdio>
#include <cstdlib>
#include <string>
#include "Luau/Compiler.h"
#include "lua.h"
#include "lualib.h"

static const char SCRIPT[] = R"(
local words, counts, failures = {}, {}, 0
for number = 1, 20000 do words[number] = string.format("%x", number * 7919 % 10007) end
table.sort(words, function(a, b) return #a < #b or #a == #b and a < b end)
for _, word in words do counts[word] = (counts[word] or 0) + 1 end
for number = 1, 300 do if not pcall(error, number) then failures += 1 end end
local function paths(n: number): number return if n < 2 then 1 else paths(n - 1) + paths(n - 2) end
print(words[10000], counts["ff"], failures, paths(24), select(2, table.concat(words):gsub("a%d", "")))
)";

int main(int, char **argv) {
    for (int left = atoi(argv[1]); left; left--) {
        std::string source, code;
        for (int copy = 0; copy < 100; copy++) source += std::string("do local function unused() ") + SCRIPT + " end end\n";
        code = Luau::compile(source + SCRIPT);
        lua_State *lua = luaL_newstate();
        luaL_openlibs(lua);
        if (luau_load(lua, "script", code.data(), code.size(), 0) || lua_pcall(lua, 0, 0, 0)) return puts(lua_tostring(lua, -1)), 1;
        lua_close(lua);
    }
}
