"""Forms that need a cluster. All its blocks get the same operands, and two warps of the last give the results."""

from differential.forms import Form
from differential.operands import THREADS

SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
COUNTED = "mbarrier::complete_tx::bytes"

# %there is the thread's 16 bytes in the next block, and %signal is that block's mbarrier. %mixed differs by block.
START = """.shared .align 8 .b64 signal; .reg .pred %first, %done;
.reg .b32 %rank, %next, %there, %signal, %mixed; .reg .b64 %far, %wide;
mov.u32 %rank, %cluster_ctarank; mov.u32 %word, %cluster_nctarank; add.u32 %next, %rank, 1; rem.u32 %next, %next, %word;
mapa.shared::cluster.u32 %there, %shared, %next; mapa.u64 %far, %generic, %next;
mov.u32 %signal, signal; mapa.shared::cluster.u32 %signal, %signal, %next;
mad.lo.u32 %mixed, %rank, 1000003, %thread; mul.wide.u32 %wide, %mixed, 2654435761;
st.shared.v2.b64 [%shared], {%wide, %wide}; setp.eq.u32 %first, %thread, 0;"""
FINISH = f"{SYNC} setp.ne.u32 %done, %next, 0; setp.ge.or.u32 %done, %thread, 64, %done; @%done exit;"
WAIT = "again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %done, [signal], 0; @!%done bra again;"
READ_BACK = "ld.shared.v2.b64 {%d0, %d1}, [%shared];"


def form(code, results, operands=(), arrivals=1, cluster=(3, 1, 1)):
    initialise = f"@%first mbarrier.init.shared.b64 [signal], {arrivals};"
    return Form(f"{START} {initialise} {SYNC}\n{code}\n{FINISH}", results, operands, cluster=cluster)


def registers():
    for name in ("ctaid", "clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"):
        code = " ".join(f"mov.u32 %d{index}, %{name}.{axis};" for index, axis in enumerate("xyz"))
        yield form(code, ("b32",) * 3, cluster=(2, 1, 3))
    code = "mov.u32 %d0, %cluster_ctarank; mov.u32 %d1, %cluster_nctarank; mov.pred %d2, %is_explicit_cluster;"
    yield form(code, ("b32", "b32", "pred"), cluster=(1, 2, 2))
    code = ".shared .b32 odd[5]; st.volatile.shared.b32 [odd], 0; mov.u32 %d0, %total_smem_size;"
    yield form(code, ("b32",))


def addresses():
    yield form("shr.u32 %d0, %shared, 24; xor.b32 %d1, %shared, %there;", ("b32", "b32"))
    yield form("getctarank.shared::cluster.u32 %d0, %there; getctarank.u64 %d1, %generic;", ("b32", "b32"))
    yield form(
        "isspacep.shared %d0, %far; isspacep.shared::cluster %d1, %far;"
        "isspacep.shared::cta %d2, %generic; isspacep.shared::cluster %d3, %generic;",
        ("pred",) * 4,
    )
    yield form("cvta.to.shared::cluster.u64 %far, %far; ld.shared::cluster.b32 %d0, [%far];", ("b32",))
    yield form("cvt.u64.u32 %far, %there; cvta.shared::cluster.u64 %far, %far; ld.b32 %d0, [%far];", ("b32",))


def accesses():
    yield form("ld.shared::cluster.v2.b64 {%d0, %d1}, [%there]; ld.u16 %d2, [%far+2];", ("b64", "b64", "b16"))
    two = ("b64", "b64")
    yield form(f"st.shared::cluster.b32 [%there], %a0; st.b64 [%far+8], %wide; {SYNC} {READ_BACK}", two, ("b32",))
    for operation in ("add.u32", "min.s32", "xor.b32", "exch.b32"):
        code = f"atom.cluster.shared::cluster.{operation} %d2, [%there], %a0; {SYNC} {READ_BACK}"
        yield form(code, (*two, "b32"), ("b32",))
    yield form(
        "st.shared::cluster.b32 [%there], %mixed; fence.acq_rel.cluster;"
        f"barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.acquire.aligned; {READ_BACK}",
        two,
    )
    arrive = "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%signal];"
    yield form(f"st.shared::cluster.b32 [%there], %mixed; {arrive} {WAIT} {READ_BACK}", two, arrivals=THREADS)


def asynchronous():
    def counted(instruction, value, size, operand):
        expect = f"@%first mbarrier.arrive.expect_tx.shared.b64 _, [signal], {size * THREADS};"
        return form(f"{expect} {instruction} [%there], {value}, [%signal]; {WAIT} {READ_BACK}", ("b64",) * 2, operand)

    store = f"st.async.shared::cluster.{COUNTED}"
    yield counted(f"{store}.b32", "%mixed", 4, ())
    yield counted(f"{store}.b64", "%wide", 8, ())
    yield counted(f"{store}.v2.b64", "{%a0, %wide}", 16, ("b64",))
    yield counted(f"{store}.v4.b32", "{%a0, %mixed, %rank, %thread}", 16, ("b32",))
    reduce = f"red.async.relaxed.cluster.shared::cluster.{COUNTED}"
    for operation in ("add.s32", "min.s32", "max.u32", "inc.u32", "dec.u32", "and.b32", "or.b32", "xor.b32"):
        yield counted(f"{reduce}.{operation}", "%a0", 4, ("b32",))
    yield counted(f"{reduce}.add.u64", "%a0", 8, ("b64",))


FAMILIES = {"clusters": [*registers(), *addresses(), *accesses(), *asynchronous()]}
