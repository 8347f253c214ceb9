; Ways to spell an instruction, and instructions that break a rule. calview and llvm-mc must take or refuse each alike.

; for gfx900 gfx1030
v_add_f32 v0,v1,v2
v_add_f32 v0 v1 v2
v_add_f32	v0, -v1, |v2|
v_add_f32 v0, - v1, | v2 |
v_add_f32 v0, neg(abs(v1)), -|1.0|
v_add_f32 v0, -abs(v1), v2 mul:1
v_add_f32 v0, v1, v2 div:1
v_add_f32 v0, 1e3, v2
v_add_f32 v0, 1., v2
v_add_f32 v0, .5, v2
v_add_f32 v0, 0.0, v2
v_add_f32 v0, -0.0, v2
v_add_f32 v0, 0x1.8p1, v2
v_add_f32 v0, 0.15915494, v2
v_add_f32 v0, 0x3e22f983, v2
v_add_f16 v0, 0.1, v2
v_add_f16 v0, 0x3c00, v2
v_add_f16 v0, -17, v2
v_add_f16 v0, 0xffff, v2
v_add_u16 v0, 0xffff, v2
v_add_u16 v0, -17, v2
v_add_u16 v0, 1.0, v2
v_add_u16 v0, 0xfff0, v2
v_add_nc_u16 v0, -17, v2
v_add_nc_u16 v0, 0x3c00, v2
v_add_nc_u16 v0, 0xffff, v2
v_pk_add_f16 v0, 0x3c00, v1
v_pk_add_f16 v0, 1.5, v1
v_pk_add_u16 v0, 1.0, v1
v_pk_add_u16 v0, v2, v1 op_sel:[1]
v_pk_add_u16 v0, v2, v1 op_sel_hi:[0]
v_pk_add_u16 v0, v2, v1 op_sel:[1, 0] op_sel_hi:[0,1,0]
v_fma_mix_f32 v0, v1, v2, v3
v_mad_mix_f32 v0, v1, v2, v3
v_rcp_f64 v[0:1], 1.5
v_rcp_f64 v[0:1], 0x3ff00000
v_rcp_f64 v[0:1], 0x3ff0000000000000
v_rcp_f64 v[0:1], 0x4008000000000000
v_rcp_f64 v[0:1], -17
v_rcp_f64 v[0:1], lit(1.0)
s_mov_b64 s[0:1], -17
s_mov_b64 s[0:1], 0xffffffff
s_mov_b64 s[0:1], 0xffffffffffffffff
s_mov_b64 s[0:1], 1.0
s_mov_b32 s0, 0xffffffffffffffff
s_mov_b32 s0, 010
s_mov_b32 s0, 0b101
s_mov_b32 s0, 0ffh
s_mov_b32 s0, 0XFF
s_mov_b32 s0, 1 + 2 * 3
s_mov_b32 s0, 1+2|4
s_mov_b32 s0, (1 << 20) - 1
s_mov_b32 s0, 1 | 128
s_mov_b32 s0, ~0xff
s_mov_b32 s0, -(3)
s_mov_b32 s0, -7/2
s_mov_b32 s0, +5
s_mov_b32 s0, lit(1)
s_mov_b32 s0, lit(0x0)
s_mov_b32 s0, lit(-1)
s_mov_b32 s0, lit(1.0)
s_mov_b32 s[0], s[1:1]
s_mov_b32 s[1+1], ttmp[2]
s_mov_b64 [s0,s1], [vcc_lo, vcc_hi]
s_mov_b64 s[ 2 : 3 ], exec
s_mov_b32 s0, scc
s_mov_b32 s0, vccz
s_mov_b32 s0, shared_base
s_mov_b32 s0, [m0]
s_movk_i32 s0, -1
s_movk_i32 s0, 0xffff
s_nop -1
s_branch -1
s_branch 65535
s_endpgm 0
s_endpgm 1
s_waitcnt 0
s_waitcnt vmcnt(0) & lgkmcnt(0)
s_waitcnt vmcnt(0), lgkmcnt(0)
s_waitcnt vmcnt(1+1)
s_waitcnt vmcnt_sat(100) expcnt(1)
s_waitcnt lgkmcnt(0)&vmcnt(2*2)
s_waitcnt_depctr 0xfffe
s_waitcnt_depctr depctr_vm_vsrc(0)
s_waitcnt_vscnt null, 0
s_getreg_b32 s0, hwreg(HW_REG_MODE)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID)
s_getreg_b32 s0, hwreg(1, 2, 1+2)
s_getreg_b32 s0, 0x1801
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 15
s_setreg_imm32_b32 hwreg(HW_REG_MODE), -1
s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)
s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT)
s_sendmsg sendmsg(MSG_GS, 2, 1)
s_sendmsg sendmsg(2, GS_OP_EMIT, 1)
s_sendmsg sendmsg(MSG_INTERRUPT)
s_set_gpr_idx_on s0, gpr_idx(DST, SRC0)
s_set_gpr_idx_on s0, 1
s_load_dword s0, s[0:1], 4
s_load_dword s0, s[0:1]
s_load_dword s0, s[0:1], 0
s_load_dword s0, s[0:1], null
s_load_dword s0, s[0:1], s2 offset:4
s_load_dword s0, s[0:1], s2 offset:0
s_load_dword s0, s[0:1], -4
s_load_dword s0, s[0:1], 4 offset:8
s_load_dword m0, s[0:1], 4
s_load_dword exec_lo, s[0:1], 4
s_load_dwordx2 exec, s[0:1], 4
s_load_dword s0, s[0:1], 4 glc
s_load_dword s0, s[0:1], 4 noglc
v_cndmask_b32 v0, v1, v2
v_cndmask_b32 v0, v1, v2, s[0:1]
v_cmp_eq_u32 v1, v2
v_cmp_eq_u32 vcc, v2, s0
v_cmp_eq_u32_e32 v1, v2
v_add_co_ci_u32 v0, v1, v2
v_add_co_u32 v0, vcc, v1, v2
v_add_co_u32 v0, v1, v2
v_add_u32 v0, v1, v2
v_fma_f32_e64 v0, v1, v2, v3
v_fma_f32_e32 v0, v1, v2, v3
v_readfirstlane_b32_e32 s0, v1
v_nop_e32
v_nop_e64
v_nop
v_mov_b32 v0, v1 quad_perm:[0, 1, 2, 3]
v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0
v_mov_b32_dpp v0, v1 row_shr:0x1 row_mask:15 bound_ctrl:1
v_mov_b32 v0, v1 row_bcast:15
v_mov_b32 v0, v1 row_mirror
v_mov_b32 v0, v1 dpp8:[0,1,2,3,4,5,6,7] fi:1
v_mov_b32 v0, v1 src0_sel:WORD_1
v_mov_b32_sdwa v0, v1
v_mov_b32 v0, sext(v1)
v_add_f32_sdwa v0, v1, v2 dst_sel:WORD_1
v_cmp_eq_f32_sdwa vcc, v1, v2 src0_sel:WORD_1
v_cmp_eq_f32_sdwa vcc_lo, v1, v2 src0_sel:WORD_1
v_mov_b32 v0, lds_direct
v_add_f32 v0, v1, lds_direct
v_subrev_f32 v0, lds_direct, v1
s_mov_b32 s0, lds_direct
v_madak_f32 v0, s0, v1, 1.0
v_fmaak_f32 v0, s0, v1, 1.0
v_fmaak_f32 v0, 0x1234, v1, 0x1234
v_madak_f16 v0, v0, v1, 1.0
v_writelane_b32 v0, s0, m0
v_writelane_b32 v0, s0, s1
v_readlane_b32 s0, v0, s1
v_readfirstlane_b32 exec_lo, v0
v_movreld_b32 v0, s0
v_div_fmas_f32 v0, s0, v1, v2
v_div_fmas_f32 v0, vcc_lo, v1, v2
v_lshlrev_b64 v[0:1], s0, s[0:1]
v_lshlrev_b64 v[0:1], 100, s[0:1]
v_mqsad_u32_u8 v[0:3], v[0:1], v4, v[4:7]
v_qsad_pk_u16_u8 v[0:1], v[0:1], v4, v[4:5]
v_div_scale_f32 v0, vcc, |v1|, v2, v3
v_cmp_eq_u32 exec, v0, v1
v_cmp_eq_u32 exec_lo, v0, v1
v_cmp_eq_u32 m0, v0, v1
v_cndmask_b32 v0, v1, v2, exec
v_cndmask_b32 v0, v1, v2, exec_lo
v_cndmask_b32 v0, v1, v2, 1
ds_read_b32 v0, v1 offset: 4 * 4
ds_read_b32 v0, v1, offset:0x10
ds_read_b32 v0, v1 offset:0
ds_read2_b32 v[0:1], v1 offset1:1
ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, 16)
ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,1)
ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE,2)
ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,4,1)
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,"ppppp")
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,"01pi0")
ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM, 0, 1, 2, 3)
ds_swizzle_b32 v0, v1 offset:swizzle(FFT,5)
ds_swizzle_b32 v0, v1 offset:swizzle(ROTATE,1,5)
ds_swizzle_b32 v0, v1 offset:0x8000
buffer_load_dword v0, v1, s[0:3], 0 offen offset:4 glc slc
buffer_load_dword off, s[0:3], 0 lds
buffer_load_dword v0, off, s[0:3], 0 lds
tbuffer_load_format_x v0, off, s[0:3], dfmt:4, nfmt:7, 0
tbuffer_load_format_x v0, off, s[0:3], 0
tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_NUM_FORMAT_FLOAT, BUF_DATA_FORMAT_32]
tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_DATA_FORMAT_8,BUF_NUM_FORMAT_UNORM]
global_load_dword v0, v[0:1], off offset:-8
global_load_dword v0, v0, s[0:1]
global_load_dword v0, v[0:1], s[0:1]
global_atomic_add v0, v[0:1], v2, off
global_atomic_add v[0:1], v2, off glc
scratch_load_dword v0, off, off
scratch_load_dword v0, v1, s0
image_load v0, v[0:1], s[0:7] dmask:1 unorm
image_load v0, v[0:1], s[0:7] dmask:1 dim:2D
image_load v0, [v0, v1], s[0:7] dmask:1 dim:2D
image_load v0, [v0, v2], s[0:7] dmask:1 dim:2D
exp mrt0, v0, v0, off, off done vm
exp pos0 v0, v0, v1, v1 compr
v_interp_p1_f32 v0, v1, attr0.x
s_version UC_VERSION_GFX10 | UC_VERSION_W32_BIT

; for gfx600 gfx700 gfx803
s_load_dword s0, s[0:1], 0x100
s_load_dword s0, s[0:1], 0xff
s_load_dword s0, s[0:1], s2
s_load_dword s0, s[0:1]
v_add_i32 v0, vcc, v1, v2
v_add_u32 v0, vcc, v1, v2
v_addc_u32 v0, vcc, s1, v2, vcc
v_writelane_b32 v0, s0, m0
v_writelane_b32 v0, s0, s1
v_writelane_b32 v0, 100, 1
v_readlane_b32 s0, v0, 100
v_mul_lo_i32 v0, v1, v2
s_mov_b32 s103, 0

; for gfx908 gfx90a gfx942
v_accvgpr_write_b32 a0, s0
v_accvgpr_write a0, v0
v_accvgpr_write_b32 acc0, 1
v_accvgpr_read_b32 v0, acc[1]
v_accvgpr_read v0, a1
v_add_f64 v[1:2], v[2:3], v[2:3]
ds_gws_init v1 gds
ds_write2_b32 v0, a1, v2
global_load_dword v0, v[0:1], off glc slc
buffer_load_dword v0, off, s[0:3], 0 glc slc
v_mfma_f32_32x32x1f32 a[0:31], v0, v1, a[0:31]
v_mfma_f32_32x32x1f32 a[0:31], v0, v1, v[0:31]
v_mfma_f32_32x32x1f32 a[0:31], v0, v1, 0
v_pk_fma_f32 v[0:1], v[2:3], s[0:1], 1.0
v_pk_mov_b32 v[0:1], s[2:3], s[0:1]

; for gfx1100 gfx1200
s_load_dword s0, s[0:1], 4
s_load_b32 s0, s[0:1]
s_load_b32 s0, s[0:1], s2
s_load_b32 s0, s[0:1], null
s_add_u32 s0, s1, s2
s_andn2_b32 s0, s1, s2
s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
s_delay_alu instid0(VALU_DEP_1)|instskip(NEXT)
s_waitcnt_depctr 0xfff
s_wait_alu 0xfffe
s_wait_alu depctr_sa_sdst(0) & depctr_va_vcc(0)
s_getreg_b32 s0, hwreg(HW_REG_MODE)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID1)
s_getreg_b32 s0, hwreg(HW_REG_SHADER_CYCLES_LO)
v_add_f16 v0, v1, v2
v_add_f16 v200, v1, v2
v_add_f16_e64 v0.l, v1.h, v2.l op_sel:[1,0,0]
v_add_nc_u16 v0, v1, v2 op_sel:[1,0,1]
v_dual_mov_b32 v0, v1::v_dual_mov_b32 v1, v2
v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v5
v_dual_mov_b32 v0, s1 :: v_dual_cndmask_b32 v1, s2, v5
v_dual_mov_b32 v0, s1 :: v_dual_cndmask_b32 v1, v2, v5
v_dual_mov_b32 v0, 100 :: v_dual_mov_b32 v1, 100
v_dual_mov_b32 v0, 100 :: v_dual_mov_b32 v1, 101
v_add_f32_dpp v0, v1, v2 clamp row_shr:1
v_add_f32 v0, v1, v2 clamp row_shr:1
global_load_b32 v0, v[0:1], off th:TH_LOAD_RT scope:SCOPE_CU
global_load_b32 v0, v[0:1], off th:TH_DEFAULT
global_load_b32 v0, v[0:1], off th:TH_LOAD_LU scope:SCOPE_SYS
global_atomic_add_u32 v0, v[0:1], v0, off th:TH_ATOMIC_RT_RETURN
global_load_dword v0, v[0:1], off
buffer_load_b32 v0, off, s[0:3], 0
s_barrier_signal -1
s_barrier_signal m0
s_barrier_wait -1
exp mrt0 v0, v0, v0, v0
v_interp_p10_f32 v0, v1, v2, v3
lds_param_load v0, attr0.x
; for gfx1250 gfx1251
s_getpc_b64 s[0:1]
s_setpc_b64 s[30:31]
s_swappc_b64 s[30:31], s[0:1]
s_add_pc_i64 64
s_add_pc_i64 0x1234
s_add_pc_i64 -200
s_add_pc_i64 lit64(8)
s_set_vgpr_msb 0x4041
s_wait_xcnt 0
s_wait_tensorcnt 1
s_wait_asynccnt 2
s_waitcnt 0
s_mov_b64 s[0:1], 0x123456789abc
s_mov_b64 s[0:1], 0x80000000
s_mov_b64 s[0:1], 0x7fffffff
s_mov_b64 s[0:1], -17
s_mov_b64 s[0:1], lit64(1)
s_mov_b64 s[0:1], 1.0
s_mov_b32 s0, 0x123456789abc
s_and_b64 s[0:1], 0x123456789abc, 0x123456789abc
s_and_b64 s[0:1], 0x123456789abc, 0x56789abc
s_and_b64 s[0:1], 0x123456789abc, 0x223456789abc
s_lshl_b64 s[0:1], 0x123456789abc, 100
v_mov_b64 v[0:1], 0xffffffff
v_mov_b64 v[1:2], 0
v_mov_b64_e64 v[0:1], 0x123456789abc
v_add_f64 v[0:1], 0.1, v[2:3]
v_add_f64 v[0:1], 1.5, v[2:3]
v_add_f64 v[0:1], -1.5, v[2:3]
v_add_f64 v[0:1], 0x3ff8000000000000, v[2:3]
v_add_f64 v[0:1], 0x3ff8000000000001, v[2:3]
v_add_f64 v[0:1], lit64(0x1), v[2:3]
v_fmaak_f64 v[0:1], v[2:3], v[4:5], 0.1
v_fmaak_f64 v[0:1], v[2:3], v[4:5], 1.5
v_fmaak_f64 v[0:1], 0.1, v[4:5], 0.1
v_fmamk_f64 v[0:1], v[2:3], 0x40100000, v[4:5]
v_mov_b32 v1 /*v257*/, v2 /*v514*/
v_mov_b32 v257, v2
v_add_f64 v[254:255], v[0:1], v[2:3]
ds_load_b128 v[254:257], v0
v_pk_add_f32 v[0:1], s[0:1], v[2:3] op_sel_hi:[0,1]
v_mov_b64 v[0:1], v[2:3] row_share:1
v_mov_b64 v[0:1], v[2:3] row_shl:1
v_add_f64 v[0:1], v[2:3], v[4:5] row_share:1
v_bitop3_b32 v0, v1, v2, v3 bitop3:0x96
v_dual_add_f32 v0, v1, v2 :: v_dual_mul_f32 v1, v1, v2
v_dual_add_f32 v0, v1, v2 :: v_dual_mul_f32 v1, v5, v3
v_dual_add_f32 v0, v1, v2 :: v_dual_mul_f32 v2, v2, v3
v_dual_add_f32 v0, v1, v2 :: v_dual_mul_f32 v0, v2, v3
v_dual_add_f32 v0, -v1, v2 :: v_dual_mul_f32 v1, v2, v3
v_dual_add_f32 v0, 100, v2 :: v_dual_mul_f32 v2, v2, v3
v_dual_fma_f32 v0, v1, v2, v3 :: v_dual_fma_f32 v2, v2, v3, v5
v_dual_fma_f32 v0, v1, v2, v3 :: v_dual_fma_f32 v2, v2, v3, v7
v_dual_add_f64 v[0:1], v[4:5], v[6:7] :: v_dual_mov_b32 v2, v9
v_dual_add_f64 v[0:1], v[4:5], v[6:7] :: v_dual_mov_b32 v2, v10
v_dual_add_f64 v[0:1], v[4:5], v[6:7] :: v_dual_mov_b32 v1, v10
v_dual_mov_b32 v0, s0 :: v_dual_bitop2_b32 v2, 7, v6 bitop3:0x40
v_dual_cndmask_b32 v0, s0, v1, s2 :: v_dual_mov_b32 v2, s4
global_load_b32 v0, v1, s[0:1] scale_offset
global_load_b32 v0, v[2:3], off scale_offset
flat_load_b32 v0, v[2:3]
flat_load_b32 v0, v2, s[0:1] offset:-8 scale_offset
flat_load_b32 v0, v[2:3] scale_offset
scratch_load_b32 v0, v1, off scale_offset
scratch_load_b32 v0, off, s0 scale_offset
s_load_b32 s0, s[0:1], s2 offset:4 scale_offset
s_buffer_load_b32 s0, s[0:3], s4 scale_offset
global_load_tr_b128 v[0:3], v4, s[0:1]
global_load_async_to_lds_b128 v0, v1, s[0:1]
tensor_load_to_lds s[0:3], s[4:11]
tensor_load_to_lds s[0:3], s[4:11], s[12:15], s[16:19] th:TH_LOAD_NT
tensor_load_to_lds s[0:3], s[4:11], s[12:15]
tensor_store_from_lds s[0:3], s[4:11] r128
v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], 0 matrix_a_reuse
v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:15], v[16:27], v[0:7] matrix_a_fmt:MATRIX_FMT_FP4 matrix_b_fmt:MATRIX_FMT_FP6
v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:15], v[16:27], v[0:7]
v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], s0, v40 matrix_b_scale:MATRIX_SCALE_ROW1
