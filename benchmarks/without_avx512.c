/* Preloaded, it hides AVX-512 from a process, since ONNX Runtime and ncnn have no switch for that. Linux can
 * make the CPUID instruction fault, on CPUs that list cpuid_fault; the handler answers in its place. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *facts, void *context) {
    (void)facts;
    greg_t *reg = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((void *)reg[REG_RIP], "\x0f\xa2", 2) != 0) {
        signal(number, SIG_DFL); /* a real fault, which now repeats */
        return;
    }
    const unsigned leaf = (unsigned)reg[REG_RAX], part = (unsigned)reg[REG_RCX];
    unsigned a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) {
        b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
        c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG | bit_AVX512VPOPCNTDQ);
        d &= ~(bit_AVX512FP16 | bit_AMX_BF16 | bit_AMX_TILE | bit_AMX_INT8);
    }
    if (leaf == 7 && part == 1) a &= ~bit_AVX512BF16;
    reg[REG_RAX] = a, reg[REG_RBX] = b, reg[REG_RCX] = c, reg[REG_RDX] = d;
    reg[REG_RIP] += 2;
}

__attribute__((constructor)) static void hide(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0) == 0) return;
    perror("cannot hold this process to AVX2, since CPUID can't be made to fault");
    exit(1);
}
