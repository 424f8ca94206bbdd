/* Printed by tools/fit_constants.py, which defines each value. */
#pragma once

#if BDL_BITS == 32
static const real LN_2[] = {
    0x1.62e43p-1f, -0x1.05c61p-29f,
};
static const real LOG2_E[] = {
    0x1.715476p+0f, 0x1.4ae0cp-26f,
};
static const real EXP2_HIGH[] = {
    0x1.p+0f, 0x1.059b0ep+0f, 0x1.0b5586p+0f, 0x1.11301ep+0f, 0x1.172b84p+0f, 0x1.1d4874p+0f,
    0x1.2387a6p+0f, 0x1.29e9ep+0f, 0x1.306fep+0f, 0x1.371a74p+0f, 0x1.3dea64p+0f, 0x1.44e086p+0f,
    0x1.4bfdaep+0f, 0x1.5342b6p+0f, 0x1.5ab07ep+0f, 0x1.6247ecp+0f, 0x1.6a09e6p+0f, 0x1.71f75ep+0f,
    0x1.7a1148p+0f, 0x1.82589ap+0f, 0x1.8ace54p+0f, 0x1.93737cp+0f, 0x1.9c4918p+0f, 0x1.a5503cp+0f,
    0x1.ae89fap+0f, 0x1.b7f77p+0f, 0x1.c199bep+0f, 0x1.cb720ep+0f, 0x1.d5818ep+0f, 0x1.dfc974p+0f,
    0x1.ea4afap+0f, 0x1.f50766p+0f,
};
static const real EXP2_LOW[] = {
    0x0.p+0f, -0x1.9d4f52p-25f, 0x1.9f3122p-25f, -0x1.fdb496p-25f, -0x1.c15742p-27f, -0x1.d2e8cap-25f,
    0x1.ceac48p-25f, -0x1.5c0424p-25f, 0x1.4636e2p-25f, -0x1.18aac6p-25f, 0x1.824684p-25f, 0x1.8624b4p-30f,
    -0x1.593abcp-25f, -0x1.2c561p-25f, -0x1.5bd5ecp-27f, -0x1.f8b55p-25f, 0x1.9fcef4p-26f, 0x1.1d8beep-25f,
    -0x1.829fdp-25f, -0x1.accc7cp-26f, 0x1.15506ep-27f, -0x1.e64744p-25f, 0x1.51f848p-27f, -0x1.b83b54p-25f,
    -0x1.a94b14p-26f, -0x1.a09438p-25f, -0x1.3d56b2p-27f, -0x1.8837ccp-27f, -0x1.822dbcp-27f, -0x1.908c94p-25f,
    0x1.52486cp-27f, -0x1.246ebp-26f,
};
static const real EXP2_SERIES[] = {
    0x1.62e43p-1f, 0x1.ebfcccp-3f, 0x1.c6b11p-5f,
};
static const real LOG_INVERSE[] = {
    0x1.58p+0f, 0x1.5p+0f, 0x1.48p+0f, 0x1.4p+0f, 0x1.38p+0f, 0x1.38p+0f,
    0x1.3p+0f, 0x1.28p+0f, 0x1.28p+0f, 0x1.2p+0f, 0x1.18p+0f, 0x1.18p+0f,
    0x1.1p+0f, 0x1.1p+0f, 0x1.08p+0f, 0x1.08p+0f, 0x1.p+0f, 0x1.fp-1f,
    0x1.ep-1f, 0x1.d8p-1f, 0x1.c8p-1f, 0x1.b8p-1f, 0x1.bp-1f, 0x1.a8p-1f,
    0x1.98p-1f, 0x1.9p-1f, 0x1.88p-1f, 0x1.8p-1f, 0x1.78p-1f, 0x1.7p-1f,
    0x1.68p-1f, 0x1.6p-1f,
};
static const real LOG2_HIGH[] = {
    -0x1.fdb48p+6f, -0x1.fdb1b8p+6f, -0x1.fdae2p+6f, -0x1.fda9a8p+6f, -0x1.fda44p+6f, -0x1.fdc44p+6f,
    -0x1.fdbdep+6f, -0x1.fdb678p+6f, -0x1.fdd678p+6f, -0x1.fdcep+6f, -0x1.fdc46p+6f, -0x1.fde46p+6f,
    -0x1.fdd99p+6f, -0x1.fdf99p+6f, -0x1.fded78p+6f, -0x1.fe0d78p+6f, -0x1.fep+6f, -0x1.fdf118p+6f,
    -0x1.fde0a8p+6f, -0x1.fde7dp+6f, -0x1.fdd4ep+6f, -0x1.fdc02p+6f, -0x1.fdc5p+6f, -0x1.fdc96p+6f,
    -0x1.fdb09p+6f, -0x1.fdb35p+6f, -0x1.fdb578p+6f, -0x1.fdb7p+6f, -0x1.fdb7e8p+6f, -0x1.fdb82p+6f,
    -0x1.fdb7a8p+6f, -0x1.fdb678p+6f,
};
static const real LOG2_LOW[] = {
    0x1.408c78p-18f, -0x1.d448f8p-17f, -0x1.0e6ce8p-17f, 0x1.ed0cbap-20f, -0x1.eac382p-20f, -0x1.eac382p-20f,
    -0x1.6b9026p-19f, -0x1.78b6d4p-17f, -0x1.78b6d4p-17f, -0x1.a39fbep-19f, -0x1.62336ap-17f, -0x1.62336ap-17f,
    0x1.20a6dep-21f, 0x1.20a6dep-21f, 0x1.2c8a72p-17f, 0x1.2c8a72p-17f, 0x0.p+0f, -0x1.acd89ap-19f,
    0x1.25b3eep-22f, -0x1.ca2e1ap-17f, -0x1.1eb002p-18f, 0x1.9eap-17f, -0x1.3ab7cep-18f, -0x1.fd64ep-17f,
    -0x1.134c4ep-20f, 0x1.ed0cbap-19f, 0x1.80abfcp-18f, -0x1.a39fbep-20f, 0x1.dc2d46p-18f, -0x1.40358ep-19f,
    -0x1.5a32c2p-20f, 0x1.60fe68p-17f,
};
static const real LOG2_SERIES[] = {
    0x1.715476p+0f, -0x1.715476p-1f, 0x1.ec9a66p-2f, -0x1.717748p-2f,
};
static const real LOG_SERIES[] = {
    -0x1.p-1f, 0x1.556b0ep-2f, -0x1.00121ap-2f,
};
static const real COARSE_EXP2_HIGH[] = {
    0x1.p+0f, 0x1.172b84p+0f, 0x1.306fep+0f, 0x1.4bfdaep+0f, 0x1.6a09e6p+0f, 0x1.8ace54p+0f,
    0x1.ae89fap+0f, 0x1.d5818ep+0f,
};
static const real COARSE_EXP2_LOW[] = {
    0x0.p+0f, -0x1.c15742p-27f, 0x1.4636e2p-25f, -0x1.593abcp-25f, 0x1.9fcef4p-26f, 0x1.15506ep-27f,
    -0x1.a94b14p-26f, -0x1.822dbcp-27f,
};
static const real COARSE_EXP2_SERIES[] = {
    0x1.62e43p-1f, 0x1.ebfbep-3f, 0x1.c6bb7ap-5f, 0x1.3b2fc4p-7f,
};
static const real COARSE_LOG_INVERSE[] = {
    0x1.6p+0f, 0x1.4p+0f, 0x1.2p+0f, 0x1.2p+0f, 0x1.p+0f, 0x1.cp-1f,
    0x1.ap-1f, 0x1.8p-1f,
};
static const real COARSE_LOG2_HIGH[] = {
    -0x1.fdd678p+6f, -0x1.fdc9a8p+6f, -0x1.fdaep+6f, -0x1.fe2ep+6f, -0x1.fep+6f, -0x1.fdbab8p+6f,
    -0x1.fdcd4p+6f, -0x1.fdd7p+6f,
};
static const real COARSE_LOG2_LOW[] = {
    0x1.60fe68p-17f, 0x1.ed0cbap-20f, -0x1.a39fbep-19f, -0x1.a39fbep-19f, 0x0.p+0f, -0x1.9fd502p-17f,
    -0x1.1c8f12p-22f, -0x1.a39fbep-20f,
};
static const real COARSE_LOG2_SERIES[] = {
    0x1.715476p+0f, -0x1.715476p-1f, 0x1.ec6e38p-2f, -0x1.71525ep-2f, 0x1.2a486ep-2f, -0x1.f15fcep-3f,
};
static const real COARSE_LOG_SERIES[] = {
    -0x1.p-1f, 0x1.555556p-2f, -0x1.fffd18p-3f, 0x1.999704p-3f, -0x1.58c0e8p-3f, 0x1.279cb8p-3f,
};
static const real LOG_TAIL_SERIES[] = {
    0x1.555556p-2f, -0x1.00121ap-2f, 0x1.99b8a2p-3f,
};
static const real TANH_SERIES[] = {
    -0x1.555552p-2f, 0x1.110e1cp-3f, -0x1.b9258ap-5f, 0x1.58048ep-6f, -0x1.8f8de4p-8f,
};
static const real SINPI_SERIES[] = {
    0x1.921fb6p+1f, -0x1.4abbc4p+2f, 0x1.4668fp+1f, -0x1.32531ep-1f, 0x1.3e142p-4f,
};
static const real COSPI_SERIES[] = {
    0x1.p+2f, -0x1.de9e5ep+1f, 0x1.472a68p+0f, -0x1.d4784ep-3f, 0x1.8bf43p-6f,
};
static const real ERF_SERIES[] = {
    0x1.06eba8p-3f, -0x1.81273ep-2f, 0x1.ce2d1p-4f, -0x1.b7fabap-6f, 0x1.54127p-8f, -0x1.a45088p-11f,
    0x1.4a569p-14f,
};
static const real ERFC_SERIES[] = {
    0x1.058672p-2f, -0x1.b5703ep-2f, 0x1.eeea7ep-3f, -0x1.437446p-4f, 0x1.e9359ep-9f, 0x1.be5ff8p-8f,
    -0x1.b75728p-11f,
};

#else
static const real LN_2[] = {
    0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56,
};
static const real LOG2_E[] = {
    0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56,
};
static const real EXP2_HIGH[] = {
    0x1.p+0, 0x1.059b0d3158574p+0, 0x1.0b5586cf9890fp+0, 0x1.11301d0125b51p+0,
    0x1.172b83c7d517bp+0, 0x1.1d4873168b9aap+0, 0x1.2387a6e756238p+0, 0x1.29e9df51fdee1p+0,
    0x1.306fe0a31b715p+0, 0x1.371a7373aa9cbp+0, 0x1.3dea64c123422p+0, 0x1.44e086061892dp+0,
    0x1.4bfdad5362a27p+0, 0x1.5342b569d4f82p+0, 0x1.5ab07dd485429p+0, 0x1.6247eb03a5585p+0,
    0x1.6a09e667f3bcdp+0, 0x1.71f75e8ec5f74p+0, 0x1.7a11473eb0187p+0, 0x1.82589994cce13p+0,
    0x1.8ace5422aa0dbp+0, 0x1.93737b0cdc5e5p+0, 0x1.9c49182a3f09p+0, 0x1.a5503b23e255dp+0,
    0x1.ae89f995ad3adp+0, 0x1.b7f76f2fb5e47p+0, 0x1.c199bdd85529cp+0, 0x1.cb720dcef9069p+0,
    0x1.d5818dcfba487p+0, 0x1.dfc97337b9b5fp+0, 0x1.ea4afa2a490dap+0, 0x1.f50765b6e454p+0,
};
static const real EXP2_LOW[] = {
    0x0.p+0, 0x1.d73e2a475b465p-55, 0x1.8a62e4adc610bp-54, -0x1.6c51039449b3ap-54,
    -0x1.19041b9d78a76p-55, 0x1.e016e00a2643cp-54, 0x1.9b07eb6c70573p-54, 0x1.612e8afad1255p-55,
    0x1.6f46ad23182e4p-55, -0x1.63aeabf42eae2p-54, 0x1.ada0911f09ebcp-55, 0x1.89b7a04ef80dp-59,
    0x1.d4397afec42e2p-56, -0x1.07abe1db13cadp-55, 0x1.6324c054647adp-54, -0x1.383c17e40b497p-54,
    -0x1.bdd3413b26456p-54, -0x1.16e4786887a99p-55, -0x1.41577ee04992fp-55, -0x1.d4c1dd41532d8p-54,
    0x1.6e9f156864b27p-54, -0x1.75fc781b57ebcp-57, 0x1.c7c46b071f2bep-56, -0x1.d2f6edb8d41e1p-54,
    0x1.7a1cd345dcc81p-54, -0x1.5584f7e54ac3bp-56, 0x1.11065895048ddp-55, 0x1.503cbd1e949dbp-56,
    0x1.2ed02d75b3707p-55, -0x1.1a5cd4f184b5cp-54, -0x1.e9c23179c2893p-54, 0x1.9d3e12dd8a18bp-54,
};
static const real EXP2_SERIES[] = {
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c58fp-3, 0x1.c6b08d70380ddp-5, 0x1.3b2ab6fb9eab1p-7,
    0x1.5d885e6ef14bep-10, 0x1.4309557c7f481p-13,
};
static const real LOG_INVERSE[] = {
    0x1.58p+0, 0x1.5p+0, 0x1.48p+0, 0x1.4p+0,
    0x1.38p+0, 0x1.38p+0, 0x1.3p+0, 0x1.28p+0,
    0x1.28p+0, 0x1.2p+0, 0x1.18p+0, 0x1.18p+0,
    0x1.1p+0, 0x1.1p+0, 0x1.08p+0, 0x1.08p+0,
    0x1.p+0, 0x1.fp-1, 0x1.ep-1, 0x1.d8p-1,
    0x1.c8p-1, 0x1.b8p-1, 0x1.bp-1, 0x1.a8p-1,
    0x1.98p-1, 0x1.9p-1, 0x1.88p-1, 0x1.8p-1,
    0x1.78p-1, 0x1.7p-1, 0x1.68p-1, 0x1.6p-1,
};
static const real LOG2_HIGH[] = {
    -0x1.ffb68fd7ee71p+9, -0x1.ffb63775123e4p+9, -0x1.ffb5c4439b3ap+9, -0x1.ffb534f0979a4p+9,
    -0x1.ffb4880f561cp+9, -0x1.ffb8880f561cp+9, -0x1.ffb7bc16b9028p+9, -0x1.ffb6cf5e2db5p+9,
    -0x1.ffbacf5e2db5p+9, -0x1.ffb9c01a39fbcp+9, -0x1.ffb88c588cda8p+9, -0x1.ffbc8c588cda8p+9,
    -0x1.ffbb31fb7d648p+9, -0x1.ffbf31fb7d648p+9, -0x1.ffbdaeb4dd63cp+9, -0x1.ffc1aeb4dd63cp+9,
    -0x1.ffcp+9, -0x1.ffbe231acd89cp+9, -0x1.ffbc14fdb4984p+9, -0x1.ffbcfa728b868p+9,
    -0x1.ffba9c23d6004p+9, -0x1.ffb8039858p+9, -0x1.ffb8a02756f9cp+9, -0x1.ffb92c7f5938p+9,
    -0x1.ffb612089a628p+9, -0x1.ffb669e12f348p+9, -0x1.ffb6aecfea808p+9, -0x1.ffb6e00d1cfep+9,
    -0x1.ffb6fcc47a574p+9, -0x1.ffb704140359p+9, -0x1.ffb6f50ad196p+9, -0x1.ffb6cea7c065cp+9,
};
static const real LOG2_LOW[] = {
    -0x1.50520a377c7ecp-45, 0x1.1ee969a95f529p-43, -0x1.9bcaf1aa4168ap-43, 0x1.1d406db502403p-44,
    -0x1.ce60916e52e91p-44, -0x1.ce60916e52e91p-44, 0x1.7f5dc57266758p-43, 0x1.36c101ee1344p-43,
    0x1.36c101ee1344p-43, -0x1.6879fa00b120ap-43, 0x1.871a7610e40bdp-45, 0x1.871a7610e40bdp-45,
    -0x1.3167ccc538261p-44, -0x1.3167ccc538261p-44, 0x1.3c6764fc87b4ap-48, 0x1.3c6764fc87b4ap-48,
    0x0.p+0, 0x1.635577970e04p-43, 0x1.da6339da288fcp-43, -0x1.54cda62d3926ep-47,
    -0x1.34df378df21adp-43, -0x1.667f21fa8423fp-44, -0x1.cb6f70109b0f1p-47, -0x1.d4f1b95e0ff45p-43,
    0x1.661e393a16b95p-44, 0x1.1d406db502403p-43, -0x1.66cccab240e9p-45, 0x1.4bc302ffa76fbp-43,
    -0x1.bc76a2753b99bp-50, 0x1.5669df6a2b592p-43, -0x1.b3b3864c60011p-44, -0x1.41dfc7d7c3321p-43,
};
static const real LOG2_SERIES[] = {
    0x1.71547652b82fep+0, -0x1.71547652b82fap-1, 0x1.ec709dc3a03f6p-2, -0x1.71547652ea54bp-2,
    0x1.2776c50f2755fp-2, -0x1.ec7093ca233aep-3, 0x1.a61759964b5e2p-3, -0x1.71b2835516e8bp-3,
    0x1.48a094437dd41p-3,
};
static const real LOG_SERIES[] = {
    -0x1.fffffffffffffp-2, 0x1.5555555555554p-2, -0x1.0000000012891p-2, 0x1.99999999bb4d1p-3,
    -0x1.555550365e41ep-3, 0x1.2492447cc51e5p-3, -0x1.0039f1bbe5598p-3, 0x1.c785cc76a6298p-4,
};
static const real LOG_TAIL_SERIES[] = {
    0x1.5555555555555p-2, -0x1.ffffffffffff6p-3, 0x1.9999999999991p-3, -0x1.555555558f437p-3,
    0x1.24924924c7c2ap-3, -0x1.fffff47a049f7p-4, 0x1.c71c672405ed1p-4, -0x1.9a064100274c7p-4,
    0x1.74c1633a41546p-4,
};
static const real TANH_SERIES[] = {
    -0x1.5555555555555p-2, 0x1.11111111110a8p-3, -0x1.ba1ba1ba0f126p-5, 0x1.664f487e0a749p-6,
    -0x1.226e3473dce5ap-7, 0x1.d6d39ae39058fp-9, -0x1.7d9f6f23e815fp-10, 0x1.3526e9ed519b8p-11,
    -0x1.f243823c629cap-13, 0x1.8445870ec7a9bp-14, -0x1.05bbdae71a18dp-15, 0x1.b336429b5ac71p-18,
};
static const real SINPI_SERIES[] = {
    0x1.921fb54442d18p+1, -0x1.4abbce625be52p+2, 0x1.466bc6775aa7dp+1, -0x1.32d2cce627c86p-1,
    0x1.5078348551854p-4, -0x1.e3074dfaf87adp-8, 0x1.e8f3675ee3744p-12, -0x1.6f7acdb8f4c4cp-16,
    0x1.9d462020c705dp-21,
};
static const real COSPI_SERIES[] = {
    0x1.p+2, -0x1.de9e64df22ef3p+1, 0x1.472be12243485p+0, -0x1.d4fcd831141f3p-3,
    0x1.9f05cafefd16ep-6, -0x1.f309e72a40934p-10, 0x1.b267f6e69ee7ap-14, -0x1.1e560aad974a9p-18,
    0x1.1f94ce941b76ep-23,
};
static const real ERF_SERIES[] = {
    0x1.06eba8214db69p-3, -0x1.812746b0379e6p-2, 0x1.ce2f21a042b3p-4, -0x1.b82ce31284ep-6,
    0x1.565bcd0dbaa38p-8, -0x1.c02db3dac435fp-11, 0x1.f9a321d5b8e16p-14, -0x1.f4d1e3183f704p-17,
    0x1.b9df224ca42c4p-20, -0x1.5f1ecb6f028d9p-23, 0x1.f7b4bf3addd3cp-27, -0x1.389d4f25963b8p-30,
    0x1.05ffd7361f4b4p-34,
};
static const real ERFC_SERIES[] = {
    0x1.058671b52c775p-2, -0x1.b57034efd3f74p-2, 0x1.eeea7dc8a7bb2p-3, -0x1.437f0b68c0663p-4,
    0x1.e9471591b7445p-9, 0x1.ca95ed532b303p-8, -0x1.bc25a010847b5p-11, -0x1.016b5e511a3dfp-10,
    0x1.6d589c869d2fcp-15, 0x1.6dab5fdd604f6p-13, 0x1.ce62d05267d9ep-16, -0x1.cfbc05a3e3f27p-16,
    -0x1.db57ed1025d2bp-17, 0x1.f322e08be6e46p-20, 0x1.1640eddf1fa9fp-18, -0x1.de7cb8ab0ae9cp-23,
};
#endif
