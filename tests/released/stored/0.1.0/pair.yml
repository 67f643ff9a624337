%YAML 1.2
---
# made_by_wholeroom
image_width: 480
image_height: 360
M1: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 420., 0., 243., 0., 423., 177., 0., 0., 1. ]
D1: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: [ -0.14999999999999999, 0.029999999999999999, 0., 0., 0. ]
M2: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 421., 0., 238., 0., 424., 181., 0., 0., 1. ]
D2: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: [ -0.14000000000000001, 0.02, 0., 0., 0. ]
R: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 0.99980000666657776, 0., 0.01999866669333308, 0., 1., 0.,
       -0.01999866669333308, 0., 0.99980000666657776 ]
T: !!opencv-matrix
   rows: 3
   cols: 1
   dt: d
   data: [ -0.059999999999999998, 0., 0.001 ]
avg_reprojection_error: 0.12
