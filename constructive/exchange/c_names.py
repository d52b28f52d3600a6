"""The names that an exported C function may not have.

C reserves every external identifier of its library, whichever headers a file includes (C99 7.1.3), and the linker
would put the network in the place of the library's function. The library's macros and types are here too, since
the caller declares the function beside them. Names that are only set aside for the future, such as `torque`, are free.
"""

from __future__ import annotations

import re

from constructive.errors import InputError

# Each entry has patterns, separated by spaces. The standard ones run from C99 to C23.
_RESERVED = {
    "the language": """
        auto break case char const continue default do double else enum extern float for goto if inline int long
        register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while
        asm bool true false typeof(_unqual)? nullptr constexpr align(as|of) static_assert thread_local main
        linux unix i386""",
    "<math.h> and <complex.h>": r"""
        (c?(a?(sin|cos|tan)h?|exp|log|log10|pow|sqrt)|(a?(sin|cos|tan)|atan2)pi|atan2|cbrt|ceil|floor|trunc|erfc?
        |exp(2|10)?(m1)?|log(2|10)?(p1)?|log1p|[il]?logb|[lt]gamma|compoundn|pow[nr]|rootn|rsqrt|hypot|frexp|ldexp
        |f(abs|dim|ma|max|min|mod)|f(max|min)imum(_mag)?(_num)?|modf|nan|remainder|remquo|copysign|nearbyint
        |next(after|toward|up|down)|scalbl?n|l{0,2}(rint|round)|roundeven|u?fromfpx?|canonicalize|totalorder(mag)?
        |[gs]etpayload(sig)?|(f|d|[fd]\d+x?)(add|sub|mul|div|fma|sqrt)|quantize|(same)?quantum|llquantexp
        |(en|de)code(dec|bin)|c(abs|arg|imag|onj|proj|real))(f|l|[fd]\d+x?)?
        fpclassify signbit math_errhandling complex imaginary I CMPLX[FL]? INFINITY NAN HUGE_VAL\w* FP_\w+ MATH_ERR\w+
        is(finite|inf|nan|normal|subnormal|zero|canonical|signaling|eqsig|unordered|lessgreater|(less|greater)(equal)?)
        (float|double)_t""",
    "<fenv.h>": r"""
        fe(clear|raise|hold|set|test)except fe(get|set|test)exceptflag fe(_dec_)?(get|set)(round|env|mode) feupdateenv
        f(env|except|emode)_t FE_\w+""",
    "<float.h>, <limits.h> and <stdint.h>": r"""
        (FLT|L?DBL|DEC|DECIMAL)\d*X?_\w+ CHAR_BIT MB_(LEN|CUR)_MAX BITINT_MAXWIDTH U?INT(\d+|MAX)_C
        ([SUW]?CHAR|U?(SHRT|INT\w*|L?LONG)|BOOL|PTRDIFF|SIG_ATOMIC|SIZE|WINT)_(MIN|MAX|WIDTH)
        u?int((_least|_fast)?\d+|ptr|max)_t""",
    "<stdio.h>": r"""
        v?(f|s|sn)?w?(print|scan)f(_s)? f?(get|put)w?[cs] (get|put)w?char ungetw?c remove rename tmp(file|nam)(_s)?
        f(close|flush|open|reopen|read|write|[gs]etpos|seek|tell|eof|error|wide) setv?buf rewind clearerr perror
        std(in|out|err) FILE fpos_t W?EOF BUFSIZ (FOPEN|FILENAME|TMP)_MAX L_tmpnam SEEK_(SET|CUR|END)""",
    "<stdlib.h> and <inttypes.h>": r"""
        ato(f|i|l|ll) (str|wcs)(to|from)(f|l?d|u?ll?|[iu]max|[fd]\d+x?) s?rand (m|c|re|aligned_)alloc
        free(_aligned)?(_sized)? abort (quick_)?exit at(_quick_)?exit getenv system bsearch qsort
        (l{0,2}|imax)(abs|div|div_t) memalignment
        EXIT_(SUCCESS|FAILURE) RAND_MAX (PRI|SCN)[bBdiouxX](LEAST|FAST)?(\d+|MAX|PTR)""",
    "<string.h>, <wchar.h> and <uchar.h>": r"""
        w?mem(chr|cmp|c?cpy|move|set) memset_explicit (str|wcs)(n?(cat|cmp|cpy|dup|len)|r?chr|c?spn|str|pbrk)
        (str|wcs)(coll|xfrm|tok|ftime) strerror btowc wctob mbsinit mbr?len mbr?to(wc|c8|c16|c32) (wc|c8|c16|c32)r?tomb
        mbsr?towcs wcsr?tombs (mbstate|wint|char8|char16|char32)_t""",
    "<ctype.h> and <wctype.h>": """
        isw?(al(num|pha)|blank|cntrl|x?digit|graph|lower|print|punct|space|upper) tow?(lower|upper)
        iswctype towctrans wc(type|trans)(_t)?""",
    "<time.h>": r"""
        (clock|time)(_t)? (diff|mk|asc|c|gm|local)time(_r)? timegm timespec_get(res)? CLOCKS_PER_SEC TIME_UTC""",
    "<signal.h>, <setjmp.h> and <locale.h>": r"""
        signal raise sig_atomic_t SIG(_DFL|_ERR|_IGN|ABRT|FPE|ILL|INT|SEGV|TERM) (set|long)jmp jmp_buf
        setlocale localeconv LC_\w+""",
    "<threads.h> and <stdatomic.h>": r"""
        (cnd|mtx|thrd|tss|atomic|ATOMIC)_\w+ memory_order\w* kill_dependency call_once once_flag ONCE_FLAG_INIT""",
    "the small headers": r"""
        assert errno E(DOM|ILSEQ|RANGE) NULL offsetof unreachable noreturn (size|ptrdiff|wchar|max_align|nullptr)_t
        va_(list|start|arg|copy|end) (stdc|ckd)_\w+ (and|or|xor|not)(_eq)? bit(and|or) compl""",
    "the usual C libraries": r"""
        ([jy][01n]|drem|finite|gamma|scalb|significand|sincos|pow10|isinf|isnan|signbit|f(max|min)mag)[fl]?
        l?gamma[fl]?_r signgam r?index b(cmp|copy|zero) ffs(ll?|imax)? (is|to)ascii alloca stpn?cpy mempcpy
        strn?casecmp strfmon d?c?gettext \w+_unlocked posix_\w+ memalign s?brk m(un)?map s?random [delmnjs]rand48
        v?fork exec(l[ep]?|v[ep]?) open close read write pipe u?sleep pause select poll wait kill environ""",
}
# A line that begins with | continues the pattern above it.
_PATTERNS = {owner: "|".join(re.sub(r"\s+\|", "|", text).split()) for owner, text in _RESERVED.items()}


def require_free(name: str) -> None:
    """Raise InputError if a function of this name could clash with C's own names, or with those of any export."""
    if "__" in name:
        raise InputError(f"{name} has two underscores in a row, as the C file's own names do: choose another name")
    for owner, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, name):
            raise InputError(f"{name} is reserved in C, by {owner}: choose another name")
