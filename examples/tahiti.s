; c[i] = max(a[i], b[i]). v0 starts as the work-item's place in its group, and s12 as the group's ID.

    ; Offsets of scalar loads count dwords. Each constant takes four, and each UAV's descriptor eight.
    s_buffer_load_dword s0, s[4:7], 4       ; the size of a group
    s_buffer_load_dword s1, s[4:7], 24      ; the global offset
    s_buffer_load_dword s13, s[8:11], 0     ; where a starts in its UAV
    s_buffer_load_dword s14, s[8:11], 4     ; b
    s_buffer_load_dword s15, s[8:11], 8     ; c
    s_load_dwordx4 s[16:19], s[2:3], 88     ; UAV 11
    s_load_dwordx4 s[20:23], s[2:3], 96     ; UAV 12
    s_load_dwordx4 s[24:27], s[2:3], 80     ; UAV 10
    s_waitcnt lgkmcnt(0)

    s_mul_i32 s0, s0, s12
    s_add_u32 s0, s0, s1
    v_add_i32 v0, vcc, s0, v0               ; i
    v_lshlrev_b32 v0, 2, v0                 ; i in bytes

    buffer_load_dword v1, v0, s[16:19], s13 offen
    buffer_load_dword v2, v0, s[20:23], s14 offen
    s_waitcnt vmcnt(0)
    v_max_i32 v1, v1, v2
    buffer_store_dword v1, v0, s[24:27], s15 offen
    s_endpgm
